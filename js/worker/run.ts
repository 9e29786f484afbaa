import type { Claimed, ClaimRequest, Writer } from '../wire'
import { Refused, WriterApi } from './api'
import { JobStopped } from './errors'
import { LineQueue } from './line-queue'

/** One claim of one job: it keeps the lease, writes lines, and learns when the job has to stop. */
export class Run {
  readonly claimId: string = crypto.randomUUID()
  readonly api: WriterApi
  /** Whether it has had its last line, or has been stopped. */
  isOver = false
  /** Resolves when a question or a pause has ended it, and the job's code is left waiting. */
  readonly suspended: Promise<void>
  private markSuspended!: () => void
  private readonly stopping = new AbortController()
  private readonly requests = new AbortController()
  private readonly lines = new LineQueue(
    (from, body) => this.api.send(`lines?claim=${this.claimId}&from=${from}`, body),
    (error) => this.stop(error),
  )

  constructor(writer: Writer) {
    this.api = new WriterApi(writer, this.requests.signal)
    this.suspended = new Promise((resolve) => (this.markSuspended = resolve))
  }

  get signal(): AbortSignal {
    return this.stopping.signal
  }

  async claim(options: Omit<ClaimRequest, 'claim'>): Promise<Claimed> {
    const request: ClaimRequest = { claim: this.claimId, ...options }
    const claimed = JSON.parse(await this.api.send('claim', JSON.stringify(request))) as Claimed
    this.keepLease(claimed.lease_ms).catch((error) => this.stop(error))
    return claimed
  }

  /** Queues lines at once, and resolves when there is room for more. The caller need not await it. */
  write(lines: object[]): Promise<void> {
    if (!this.isOver) for (const line of lines) this.lines.add(JSON.stringify(line))
    const room = this.isOver ? Promise.reject(this.whyOver()) : this.lines.hasRoom()
    room.catch(() => {})
    return room
  }

  /** Resolves once the server has stored these lines. */
  async store(lines: object[]): Promise<void> {
    this.throwIfOver()
    void this.write(lines)
    await this.lines.flush()
  }

  /** Writes the run's last lines, unless it is over already. It throws only if they are not JSON. */
  async end(lines: object[]): Promise<void> {
    void this.write(lines)
    this.isOver = true
    // The queue has passed its failure to `stop`.
    await this.lines.flush().catch(() => {})
    this.requests.abort(this.whyOver())
  }

  /** Ends the run for a later one to go on. It never settles, so no `catch` in the job can take it for a failure. */
  async suspend(lines: object[]): Promise<never> {
    await this.end(lines)
    this.markSuspended()
    return new Promise(() => {})
  }

  stop(reason: unknown): void {
    if (reason instanceof Refused && !reason.isRoutine) {
      console.error(`Paperclip: ${this.api.writer.url} refused a request. ${reason.message}`)
    }
    if (!this.isOver) {
      this.isOver = true
      this.stopping.abort(reason)
    }
    this.requests.abort(reason)
  }

  throwIfOver(): void {
    if (this.isOver) throw this.whyOver()
  }

  private whyOver(): unknown {
    return this.signal.reason ?? new JobStopped('lost', 'This run of the job is over.')
  }

  /** The server holds each heartbeat for a while, and refuses it as soon as the run is over. */
  private async keepLease(leaseMs: number): Promise<void> {
    const timeoutMs = Math.ceil((leaseMs * 2) / 3)
    while (!this.requests.signal.aborted) await this.api.send(`heartbeat?claim=${this.claimId}`, '', timeoutMs)
  }
}
