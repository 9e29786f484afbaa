import type { Draft } from '../bridge/start-request'
import { messageOf, misuse } from '../error'
import { newId } from './ids'
import type { ClipRequest, RequestSummary } from './types'

// By shape, since a test's or an iframe's Blob is of another class.
function isBlob(value: unknown): value is Blob {
  return typeof (value as Blob | null)?.slice === 'function' && typeof (value as Blob).size === 'number'
}

export function draftOf(request: ClipRequest): Draft {
  const blobs: Draft['blobs'] = new Map()
  let json: Draft['json']
  try {
    if (typeof request !== 'object' || 'nativeEvent' in request) throw new Error('it is not a request.')
    const files = request.file_attachments ?? []
    if (!(Symbol.iterator in files)) throw new Error('`file_attachments` is not a list.')
    const attachments = Array.from(files, (file, place) => {
      if (!isBlob(file)) return { ...file }
      blobs.set(place, { blob: file, fileId: newId('fil') })
      return {
        name: (file as File).name || 'file',
        mime_type: file.type || 'application/octet-stream',
        size: file.size,
      }
    })
    json = JSON.parse(JSON.stringify({ ...request, file_attachments: request.file_attachments && attachments }))
  } catch (error) {
    const suggestion = 'Call it as startClip({ model, messages }), with JSON values.'
    throw misuse(`startClip cannot send this: ${messageOf(error)}`, suggestion)
  }
  const summary: RequestSummary = { ...json, messages: json.messages ?? [] }
  if (json.file_attachments) summary.file_attachments = json.file_attachments.map(({ data: _, ...rest }) => rest)
  return { json: { ...json, clip_id: json.clip_id ?? newId('clp') }, blobs, summary }
}

export function answerJson(value: unknown): string {
  try {
    if (value instanceof Object && 'nativeEvent' in value) throw new Error('it is an event.')
    const json = JSON.stringify(value ?? null) as string | undefined
    if (json === undefined) throw new Error(`it is a ${typeof value}.`)
    return json
  } catch (error) {
    throw misuse(`answer cannot send this: ${messageOf(error)}`, 'Call it with a JSON value, such as answer(true).')
  }
}

function isEqual(a: unknown, b: unknown): boolean {
  if (a === b) return true
  if (!a || !b || typeof a !== 'object' || typeof b !== 'object') return false
  const [left, right] = [a, b] as [Record<string, unknown>, Record<string, unknown>]
  const keys = Object.keys(left)
  return keys.length === Object.keys(right).length && keys.every((key) => isEqual(left[key], right[key]))
}

/** Files are equal only if they are the same object: nothing else is certain without reading them. */
export function asksTheSame(draft: Draft, earlier: Draft | undefined, summary: RequestSummary | null): boolean {
  const attachments = draft.json.file_attachments
  return (
    isEqual(draft.summary, summary) &&
    (!attachments?.length ||
      (isEqual(attachments, earlier?.json.file_attachments) &&
        [...draft.blobs].every(([place, { blob }]) => earlier?.blobs.get(place)?.blob === blob)))
  )
}
