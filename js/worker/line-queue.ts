/** In UTF-16 units. A write of this many fits the 1 MiB that proxies commonly allow. */
const BATCH_LENGTH = 256 * 1024
/** A job that awaits its output is held up while this much is not stored. */
const BACKLOG_LENGTH = 4 * BATCH_LENGTH

/** Sends lines in order, one write at a time. Those that come during a write go together in the next. */
export class LineQueue {
  private readonly waiting: string[] = []
  private backlog = 0
  private added = 0
  private stored = 0
  /** The write in flight. One that has failed stays, so that all who wait learn why. */
  private writing?: Promise<void>

  constructor(
    private readonly send: (from: number, body: string) => Promise<unknown>,
    private readonly onFailure: (error: unknown) => void,
  ) {}

  add(line: string): void {
    this.waiting.push(line)
    this.backlog += line.length
    this.added++
    if (!this.writing) this.startWrite()
  }

  async hasRoom(): Promise<void> {
    while (this.backlog > BACKLOG_LENGTH) await this.writing
  }

  /** Resolves once the server has stored all lines so far. */
  async flush(): Promise<void> {
    const target = this.added
    while (this.stored < target) await this.writing
  }

  private startWrite(): void {
    // A microtask later, so that the lines of one synchronous stretch share a write.
    this.writing = Promise.resolve().then(() => this.writeBatch())
    this.writing.catch(this.onFailure)
  }

  private async writeBatch(): Promise<void> {
    let count = 0
    let length = 0
    for (const line of this.waiting) {
      if (count > 0 && length + line.length > BATCH_LENGTH) break
      count++
      length += line.length
    }
    await this.send(this.stored, this.waiting.splice(0, count).join('\n'))
    this.stored += count
    this.backlog -= length
    this.writing = undefined
    if (this.waiting.length > 0) this.startWrite()
  }
}
