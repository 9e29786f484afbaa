import type { Refusal, Writer } from '../wire'
import { JobStopped, type StopKind } from './errors'

const FIRST_RETRY_MS = 25
const LONGEST_RETRY_MS = 1000
const FAILURES_BEFORE_WARNING = 10
const REQUEST_TIMEOUT_MS = 60_000

/** The server's final "no" to a request. */
export class Refused extends JobStopped {
  constructor(
    readonly status: number,
    { message, reason }: { message: string; reason?: string },
  ) {
    super(stopKind(status, reason), message)
  }

  /** Whether it says only that the job is over or in other hands, which is no fault of the worker. */
  get isRoutine(): boolean {
    return this.status === 404 || this.status === 409
  }
}

function stopKind(status: number, reason: string | undefined): StopKind {
  if (status === 404 || reason === 'JOB_CANCELLED') return 'cancelled'
  return reason === 'JOB_TIMED_OUT' ? 'timeout' : 'lost'
}

/** The requests of docs/reference/worker-protocol.md. Each is repeated until it is answered, or `signal` aborts. */
export class WriterApi {
  constructor(
    readonly writer: Writer,
    private readonly signal: AbortSignal,
  ) {}

  /** A POST if it has a body, else a GET. Resolves with the answer's text. */
  async send(path: string, body?: string, timeoutMs = REQUEST_TIMEOUT_MS): Promise<string> {
    for (let failures = 1; ; failures++) {
      try {
        // The time limit exposes a connection that has died silently.
        const init = { method: body === undefined ? 'GET' : 'POST', body, signal: AbortSignal.timeout(timeoutMs) }
        return await (await this.request(path, init)).text()
      } catch (error) {
        await this.waitToRetry(error, failures)
      }
    }
  }

  /** A download that is cut begins again, and passes over the bytes that it has given already. */
  async *download(path: string): AsyncGenerator<Uint8Array<ArrayBuffer>, void> {
    let given = 0
    for (let failures = 1; ; failures++) {
      try {
        const { body } = await this.request(path, { signal: this.signal })
        let position = 0
        for await (const bytes of (body ?? []) as AsyncIterable<Uint8Array<ArrayBuffer>>) {
          const unseen = bytes.subarray(Math.max(given - position, 0))
          position += bytes.length
          given += unseen.length
          if (unseen.length > 0) yield unseen
        }
        return
      } catch (error) {
        await this.waitToRetry(error, failures)
      }
    }
  }

  private async request(path: string, init: RequestInit): Promise<Response> {
    const headers = { authorization: `Bearer ${this.writer.token}` }
    const response = await fetch(`${this.writer.url}/${path}`, { ...init, headers, cache: 'no-store' })
    const { ok, status } = response
    // During a deploy a gateway may answer anything, a 200 or a 404 too.
    const isFromServer = response.headers.has('paperclip-protocol')
    if (ok && isFromServer) return response
    const text = await response.text()
    if (isFromServer && status < 500 && status !== 408 && status !== 429) {
      throw new Refused(status, (JSON.parse(text) as Refusal).error)
    }
    if (status === 413)
      throw new Refused(status, { message: 'A proxy before the server refused a write as too large.' })
    throw new Error(`The answer had the status ${status}.`)
  }

  private async waitToRetry(error: unknown, failures: number): Promise<void> {
    if (error instanceof Refused) throw error
    if (failures === FAILURES_BEFORE_WARNING) {
      console.warn(`Paperclip: still trying to reach ${this.writer.url}, which is set by --public-url.`, error)
    }
    const longest = Math.min(FIRST_RETRY_MS * 2 ** failures, LONGEST_RETRY_MS)
    if (!this.signal.aborted) await new Promise((resolve) => setTimeout(resolve, (longest * (1 + Math.random())) / 2))
    this.signal.throwIfAborted()
  }
}
