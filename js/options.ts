import { misuse } from './error'

export type CacheStrategy = 'indexeddb' | 'memory' | 'none'
export type HeaderValues = Record<string, string | undefined> | Headers

/** Your own copy of `paperclip-client/paperclip.wasm`: its address, its bytes or the compiled module. */
export type WasmSource = string | URL | BufferSource | WebAssembly.Module

export interface ClientOptions {
  /** The server's address. Default: this origin. */
  baseUrl?: string | URL
  /** Whose data this is. It turns the IndexedDB cache on. `null`: the user is not known yet, and nothing is fetched. */
  scope?: string | number | null
  /** A function is asked on every request. */
  headers?: HeaderValues | (() => HeaderValues | Promise<HeaderValues>)
  /** Default: `'indexeddb'` with a `scope`, else `'memory'`. */
  cacheStrategy?: CacheStrategy
  /** Default: 500 MB, and no age limit. */
  cache?: { maxBytes?: number; maxAgeMs?: number }
  /** `'eventsource'` is the browser's own, for cookie logins: it cannot send `headers`. */
  transport?: 'fetch' | 'eventsource'
  /** The largest SSE event that is read. Past it, the stream stops with `CLIP_TOO_LARGE`. Default: 16 MiB. */
  maxEventBytes?: number
  /** The server knows the caller as another user now. `null` follows a logout in any tab. */
  onUserChange?: (user: string | null) => void
  /** As for `fetch`. A cookie for another origin needs `'include'`. */
  credentials?: RequestCredentials
  /** Makes every request but an `EventSource`'s. Default: the global `fetch`. */
  fetch?: (url: string, init: RequestInit) => Promise<Response>
  /** Default: the copy in the bundle, which is not downloaded if you give this. */
  wasm?: WasmSource
  /** @internal The client of the job that warms up a page. It has no database, and the devtools do not show it. */
  isSample?: boolean
}

function checkChoice(name: string, value: unknown, choices: string[]): void {
  if (value === undefined || choices.includes(value as string)) return
  throw misuse(`${name} cannot be ${JSON.stringify(value)}.`, `Use one of: ${choices.join(', ')}.`)
}

export function checkStrategy(strategy: CacheStrategy | undefined): void {
  checkChoice('cacheStrategy', strategy, ['indexeddb', 'memory', 'none'])
}

export function checkOptions(options: ClientOptions): void {
  if (Object(options) !== options) throw misuse('createClient takes options.', 'Call createClient({ baseUrl }).')
  checkStrategy(options.cacheStrategy)
  checkChoice('transport', options.transport, ['fetch', 'eventsource'])
  // Every object would be the scope "[object Object]", and all users would share it.
  if (Object(options.scope) === options.scope) throw misuse('scope cannot be an object.', "Give the user's id.")
  if (options.transport === 'eventsource' && options.headers) {
    throw misuse("The 'eventsource' transport cannot send headers.", 'Use a cookie, or the default transport.')
  }
}

export function hasScope({ scope }: ClientOptions): boolean {
  return scope !== undefined && scope !== ''
}

export function baseUrlOf({ baseUrl = '' }: ClientOptions): string {
  return String(baseUrl ?? '').replace(/^\s+|\/*\s*$/g, '')
}

/** Names a scope's database and its channel between tabs, or with no `scope` the channel that all scopes share. */
export function storageName(options: ClientOptions, scope?: string): string {
  const base = baseUrlOf(options)
  const server = typeof location === 'undefined' || /^http/i.test(base) ? base : location.origin + base
  return `paperclip ${JSON.stringify(scope === undefined ? [server] : [server, scope])}`
}
