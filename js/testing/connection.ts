import type { ListRow, Payload, PingEvent, SyncEvent } from '../wire'
import { latestStates } from './channel'
import { mayBeIn, type Cursor } from './cursor'
import { clipNotFound } from './errors'
import { ListReader, type ListQuery } from './list'
import { kindOf, NO_LOG, type Log, type Logs, type Message } from './log'

export const HEARTBEAT_MS = 10_000

export interface Reading {
  cursors: Cursor[]
  live: boolean
  /** Stays with a failed clip, for its next attempt. */
  retries?: boolean
  /** Names each event after its envelope's `payload.type`. */
  named?: boolean
  /** Gives the rows of each list among the cursors. */
  list?: (query: ListQuery) => ListRow[]
}

function event(data: unknown, name?: string, id?: string): string {
  return `${name ? `event: ${name}\n` : ''}${id ? `id: ${id}\n` : ''}data: ${JSON.stringify(data)}\n\n`
}

/** A streaming response's body: it follows its cursors through the logs, and is its own reader. */
export class Connection {
  /** The streams that may still have more to send. */
  private readonly cursors: Set<Cursor>
  private readonly synced = new Set<Cursor>()
  private readonly lists = new Map<Cursor, ListReader>()
  private failure?: unknown
  private pingDue = false
  private readonly heartbeat = setInterval(() => {
    this.pingDue = true
    this.logs.wake()
  }, HEARTBEAT_MS)

  constructor(
    private readonly logs: Logs,
    private readonly reading: Reading,
    private readonly onClose: () => void,
  ) {
    this.cursors = new Set(reading.cursors)
    // A connection that a test leaves open must not keep Node alive. A browser's timer has no such method.
    this.heartbeat.unref?.()
  }

  getReader(): this {
    return this
  }

  async read(): Promise<ReadableStreamReadResult<Uint8Array>> {
    for (;;) {
      if (this.failure) throw this.failure
      const text = [...this.cursors].map((cursor) => this.advance(cursor)).join('') + this.ping()
      if (text) return { done: false, value: new TextEncoder().encode(text) }
      if (this.cursors.size === 0) break
      await this.logs.changed()
    }
    this.close()
    return { done: true, value: undefined }
  }

  async cancel(): Promise<void> {
    this.cursors.clear()
    this.close()
  }

  /** Makes the read in progress reject, as a lost network or an abort does. */
  break(reason: unknown): void {
    this.failure = reason
    this.close()
  }

  private close(): void {
    clearInterval(this.heartbeat)
    this.onClose()
    this.logs.wake()
  }

  private advanceList(cursor: Cursor, query: ListQuery): string {
    if (!this.reading.live) this.cursors.delete(cursor)
    if (!this.lists.has(cursor)) this.lists.set(cursor, new ListReader(cursor))
    const sync = this.lists.get(cursor)!.sync(this.reading.list!(query))
    return sync ? event(sync, 'sync') : ''
  }

  private advance(cursor: Cursor): string {
    if (cursor.list) return this.advanceList(cursor, cursor.list)
    const log = this.logs.find(cursor.id)
    if (!log || log.isOver(this.reading.retries) || !this.reading.live) this.cursors.delete(cursor)
    if (!log) return event({ stream: cursor.id, error: clipNotFound(cursor.id).error }, 'gone')
    const sync = this.synced.has(cursor) && cursor.epoch === log.epoch ? '' : this.sync(cursor, log)
    const messages = log.messages.slice(cursor.seq)
    cursor.seq = log.delivered = log.messages.length
    return sync + messages.map((message) => this.message(message, log)).join('')
  }

  private sync(cursor: Cursor, log: Log): string {
    const { id: stream, epoch } = log
    let head = log.messages.length
    let snapshot
    const sawNoLog = cursor.seq === 0 && cursor.epoch === NO_LOG && head > 0
    const resumes = sawNoLog || (cursor.seq <= head && mayBeIn(cursor, epoch))
    const joins = cursor.seq === 0 && !cursor.epoch
    if (!resumes) cursor.seq = 0
    if (kindOf(stream) === 'channel' && (joins || !resumes || head === 0)) {
      // What no reader has had yet is sent as new, so that a test need not wait for its component to connect.
      head = cursor.seq = log.delivered
      snapshot = latestStates(log.messages.slice(0, head))
    }
    cursor.epoch = epoch
    this.synced.add(cursor)
    const sync: SyncEvent = { stream, epoch, from: cursor.seq + 1, head, snapshot }
    return event(sync, 'sync', this.eventId(cursor.seq, log))
  }

  private message(message: Message, log: Log): string {
    const name = this.reading.named ? (message.payload as Payload).type : undefined
    return event(message, name, this.eventId(message.seq as number, log))
  }

  /** Only a connection with one cursor can resume from an event's id. */
  private eventId(seq: number, log: Log): string | undefined {
    return this.reading.cursors.length === 1 ? `${seq}:${log.epoch}` : undefined
  }

  private ping(): string {
    if (!this.pingDue) return ''
    this.pingDue = false
    const heads = Object.fromEntries([...this.cursors].map(({ id, seq }) => [id, seq]))
    const ping: PingEvent = { time: Date.now(), heads }
    return event(ping, 'ping')
  }
}
