import type { Connection } from './connection'
import { Failure, invalid } from './errors'

/** The parts of a `Response` that the client reads. Jest's jsdom has no such class to build on. */
export class Answer {
  readonly headers: Pick<Headers, 'get'> = { get: (name) => this.fields[name.toLowerCase()] ?? null }
  readonly ok: boolean

  constructor(
    readonly status: number,
    private readonly fields: Record<string, string> = {},
    private readonly content: string | Uint8Array = '',
    readonly body: Connection | null = null,
  ) {
    this.ok = status < 300
  }

  static json(status: number, body: unknown): Answer {
    return new Answer(status, { 'content-type': 'application/json' }, JSON.stringify(body))
  }

  withHeaders(headers: Record<string, string>): Answer {
    return new Answer(this.status, { ...this.fields, ...headers }, this.content, this.body)
  }

  async text(): Promise<string> {
    return typeof this.content === 'string' ? this.content : new TextDecoder().decode(this.content)
  }

  async arrayBuffer(): Promise<ArrayBuffer> {
    return new Uint8Array(bytesOf(this.content)).buffer
  }

  async blob(): Promise<Blob> {
    return new Blob([await this.arrayBuffer()], { type: this.headers.get('content-type') ?? '' })
  }

  async json(): Promise<unknown> {
    return JSON.parse(await this.text())
  }
}

function bytesOf(content: string | Uint8Array): Uint8Array {
  return typeof content === 'string' ? new TextEncoder().encode(content) : content
}

function isJson(mediaType = ''): boolean {
  return /^\s*application\/json\s*([;,]|$)/i.test(mediaType)
}

/** The arguments of a call to `fetch`, as a server sees them. */
export class IncomingRequest {
  readonly method: string
  /** From `/api/` on, so that any `baseUrl` works. */
  readonly path: string
  readonly query: URLSearchParams

  constructor(
    url: string | URL,
    private readonly init: RequestInit,
  ) {
    const { pathname, searchParams } = new URL(url, 'http://localhost')
    this.method = init.method?.toUpperCase() ?? 'GET'
    this.path = pathname.replace(/^.*(?=\/api\/(v1\/clip|agent)\/)/, '')
    this.query = searchParams
  }

  get signal(): AbortSignal | null | undefined {
    return this.init.signal
  }

  get acceptsOnlyJson(): boolean {
    const accept = this.header('accept')
    return isJson(accept) && !accept?.includes('text/event-stream')
  }

  header(name: string): string | undefined {
    const headers = this.init.headers ?? {}
    const pairs = Symbol.iterator in headers ? [...headers] : Object.entries(headers)
    return pairs.find(([key]) => key.toLowerCase() === name)?.[1]
  }

  flag(name: string, byDefault: boolean): boolean {
    const value = this.query.get(name)?.toLowerCase()
    if (value === undefined) return byDefault
    if (!['true', '1', 'false', '0'].includes(value)) throw invalid(`/${name}`, `${name} is true or false.`)
    return value === 'true' || value === '1'
  }

  /** A copy of the body. */
  async bytes(): Promise<Uint8Array> {
    const body = this.init.body ?? ''
    if (typeof body === 'string') return bytesOf(body)
    if (ArrayBuffer.isView(body)) return new Uint8Array(body.buffer, body.byteOffset, body.byteLength).slice()
    return new Uint8Array('byteLength' in body ? body.slice(0) : await (body as Blob).arrayBuffer())
  }

  /** Undefined if there is no body. */
  json(): unknown {
    const { body } = this.init
    if (!body) return undefined
    if (!isJson(this.header('content-type'))) {
      throw new Failure('VALIDATION_FAILED', { message: 'A POST body needs Content-Type: application/json.' }, 415)
    }
    const text = typeof body === 'string' ? body : new TextDecoder().decode(body as BufferSource)
    try {
      return JSON.parse(text.replace(/^\uFEFF/, ''))
    } catch {
      throw invalid('', 'The body is not JSON.')
    }
  }
}
