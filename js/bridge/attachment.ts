/** Downloads an attachment. It does not go through the engine, since wasm memory never shrinks. */

import type { Host } from '../../pkg/paperclip.js'
import { errorOf, messageOf, misuse, PaperclipError } from '../error'
import type { Refusal } from '../wire'
import type { HttpRequest, SendFailure } from './boundary'

export async function downloadAttachment(send: Host['send'], clipId: string, index: number): Promise<Blob> {
  const path = `/api/v1/clip/${clipId}/attachments/${index}`
  const request: HttpRequest = { method: 'GET', path, accept: 'json', user: null, body: { type: 'none' } }
  let refusal: Refusal
  try {
    const response = await send(request, new AbortController().signal, undefined)
    // A login page must not be passed off as the file.
    if (response.headers.get('paperclip-protocol') === null) {
      throw new Error(`something other than the server answered with status ${response.status}.`)
    }
    if (response.ok) return await response.blob()
    refusal = (await response.json()) as Refusal
  } catch (cause) {
    throw downloadError(cause as Error | Exclude<SendFailure, string>)
  }
  throw new PaperclipError(refusal.error)
}

function downloadError(cause: Error | Exclude<SendFailure, string>): PaperclipError {
  if ('invalid' in cause) return misuse(cause.invalid.message, cause.invalid.suggestion)
  const message = `The attachment could not be downloaded: ${'network' in cause ? cause.network : messageOf(cause)}`
  return errorOf('CLIP_INTERRUPTED', message, 'Check the connection and try again.')
}
