import type { Host } from '../../pkg/paperclip.js'
import { messageOf, misuse, PaperclipError } from '../error'
import { baseUrlOf, type ClientOptions } from '../options'
import type { AgentAddress, HttpRequest, SendFailure } from './boundary'
import { sign, type SigningKey } from './signing'
import { partOf, startBody, type StoredStart } from './start-request'

type Headers = Record<string, string>

/** Sends the engine's requests with the user's `fetch`, options and fresh headers. */
export function createSender(
  options: ClientOptions,
  keyOf: (agent: AgentAddress) => SigningKey | undefined,
): Host['send'] {
  let areHeadersFailing = false

  /** When the option throws, the request waits as for the network, and the console says why, once. */
  async function userHeaders(): Promise<Headers> {
    try {
      const given = (typeof options.headers === 'function' ? await options.headers() : options.headers) ?? {}
      const entries = Symbol.iterator in given ? [...given] : Object.entries(given)
      areHeadersFailing = false
      const present = entries.filter(([, value]) => value != null)
      return Object.fromEntries(present.map(([name, value]) => [name.toLowerCase(), String(value).trim()]))
    } catch (error) {
      if (!areHeadersFailing)
        console.error("Paperclip's `headers` option threw. It is asked again until it answers.", error)
      areHeadersFailing = true
      throw error
    }
  }

  async function send(request: HttpRequest, signal: AbortSignal, stored?: Promise<StoredStart>): Promise<Response> {
    const { method, path, accept, user, body: content } = request
    const [url, headers] = [baseUrlOf(options) + path, await userHeaders()]
    checkRequest(options.fetch ? undefined : url, headers)
    const body = await bodyOf(request, stored)
    headers.accept = accept === 'json' ? 'application/json' : 'text/event-stream'
    if (body) headers['content-type'] = content.type === 'part' ? 'application/octet-stream' : 'application/json'
    if (user !== null) headers['paperclip-user'] = encodeURIComponent(user)
    if (content.type === 'json' && content.signer) {
      headers['paperclip-signature'] = await sign(keyOf(content.signer), content.json)
    }
    const answer = await (options.fetch ?? fetch)(url, {
      method,
      headers,
      body,
      signal,
      credentials: options.credentials,
    })
    // The module cannot recover from an exception as it reads the headers.
    if (typeof answer?.headers?.get === 'function') return answer
    throw misuse('The `fetch` option did not resolve with a Response.', 'Return what fetch(url, init) returns.')
  }

  return (request, signal, stored) =>
    send(request, signal, stored as Promise<StoredStart>).catch((cause) => Promise.reject(failureOf(cause)))
}

async function bodyOf({ body }: HttpRequest, stored?: Promise<StoredStart>): Promise<BodyInit | undefined> {
  if (body.type === 'json') return body.json
  if (body.type === 'start') return startBody(await stored!, body.attempt, body.partBytes)
  if (body.type === 'part') return partOf((await stored!).files?.[body.file], body.start, body.end)
}

function failureOf(cause: unknown): SendFailure {
  if (cause === 'fileLost' || cause === 'requestLost') return cause
  if (cause instanceof PaperclipError) return { invalid: { message: cause.message, suggestion: cause.suggestion } }
  return { network: messageOf(cause) }
}

/** Names the mistakes that `fetch` would reject exactly as it does when the network is down. */
function checkRequest(url: string | undefined, headers: Headers): void {
  for (const [name, value] of Object.entries(headers)) {
    if (/^[\w!#$%&'*+.^`|~-]+$/.test(name) && !/[^\t -~\x80-\xff]/.test(value)) continue
    throw misuse(
      `The header "${name}" cannot be sent.`,
      'Keep line breaks and non-Latin-1 characters out of `headers`.',
    )
  }
  if (url && !/^https?:\/\//i.test(url) && (typeof location === 'undefined' || /^[^/]*:/.test(url))) {
    throw misuse(`"${url}" is not a full address.`, "Set `baseUrl`, such as 'http://127.0.0.1:8787'.")
  }
}
