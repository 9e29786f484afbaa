/**
 * A start may have to wait for the server to name the user. When it also waits for the module, the two waits overlap:
 * `hello` is sent at the click, and the engine's own first `hello` gets that answer.
 */

import type { Host } from '../../pkg/paperclip.js'
import type { ClientOptions } from '../options'
import type { HttpRequest } from './boundary'
import { createSender } from './send'

const HELLO: HttpRequest = {
  method: 'GET',
  path: '/api/v1/clip/hello',
  accept: 'json',
  user: null,
  body: { type: 'none' },
}

export interface EarlyHello {
  /** `undefined` if the request has failed. */
  answer: Promise<Response | undefined>
  abort(): void
}

export function sendEarlyHello(options: ClientOptions): EarlyHello {
  const controller = new AbortController()
  const answer = createSender(options, () => undefined)(HELLO, controller.signal).catch(() => undefined)
  return { answer, abort: () => controller.abort() }
}

export function withEarlyHello(send: Host['send'], early: EarlyHello | undefined): Host['send'] {
  // A later `hello` is asked because the user may have changed since.
  if (early) setTimeout(() => (early = void early?.abort()))
  return (request, signal, stored) => {
    if (!early || request.path !== HELLO.path) return send(request, signal, stored)
    const { answer, abort } = early
    early = undefined
    signal.addEventListener('abort', abort)
    return answer.then((response) => response ?? send(request, signal))
  }
}
