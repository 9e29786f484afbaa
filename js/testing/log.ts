export type Message = Record<string, unknown>

export const VERSION = '1.2'

/** The epoch of a session or channel that has no message yet. */
export const NO_LOG = '0'

/** A reader tells from these which stream a message is of, and where in it. */
const PLACING_FIELDS = ['clip_id', 'paperclip_id', 'channel', 'seq', 'span']

let epochs = 0

export function kindOf(id: string): 'clip' | 'session' | 'channel' {
  if (id.startsWith('chn_')) return 'channel'
  return id.startsWith('pc-') ? 'session' : 'clip'
}

/** A posted message as it is stored. Of the fields that place it, only its own stream's id stays. */
export function asStored(message: object, idField: string): Message {
  return Object.fromEntries(Object.entries(message).filter(([key]) => key === idField || !PLACING_FIELDS.includes(key)))
}

/** One history of one stream. */
export class Log {
  readonly messages: Message[] = []
  /** Whether a clip has had its last frame. */
  ended = false
  /** The highest `seq` that any reader has been given. */
  delivered = 0
  private readonly ownEpoch = `e${++epochs}`
  private readonly seqByKey = new Map<string, number>()

  constructor(
    readonly id: string,
    private readonly changed: () => void,
  ) {}

  get epoch(): string {
    return this.messages.length > 0 ? this.ownEpoch : NO_LOG
  }

  get completed(): boolean {
    return this.ended && this.messages.at(-1)?.type === 'completed'
  }

  /** Whether a reader has no more to wait for. One that follows retries waits on after a failure. */
  isOver(followsRetries = false): boolean {
    return followsRetries ? this.completed : this.ended
  }

  append(message: Message): number {
    const seq = this.messages.length + 1
    // A copy, as the wire makes one: the test may go on to change what it passed.
    this.messages.push(JSON.parse(JSON.stringify({ timestamp: Date.now(), ...message, seq })))
    this.changed()
    return seq
  }

  /** Calls `append` for a new key. A resent message has a known key, and gets the first one's `seq`. */
  once(key: string, append: () => number): number {
    const seq = this.seqByKey.get(key) ?? append()
    this.seqByKey.set(key, seq)
    return seq
  }
}

/** Every stream of a test server, and a signal for those who wait on them. */
export class Logs {
  private readonly logs = new Map<string, Log>()
  private readonly waiting = new Set<() => void>()

  /** Begins a new history, in place of any other under that id. */
  create(id: string): Log {
    const log = new Log(id, () => this.wake())
    this.logs.set(id, log)
    return log
  }

  /** A clip has to be started; a session or a channel is there for whoever asks. */
  find(id: string): Log | undefined {
    return kindOf(id) === 'clip' ? this.logs.get(id) : this.open(id)
  }

  open(id: string): Log {
    return this.logs.get(id) ?? this.create(id)
  }

  remove(id: string): void {
    this.logs.delete(id)
    this.wake()
  }

  changed(): Promise<void> {
    return new Promise((resolve) => this.waiting.add(resolve))
  }

  wake(): void {
    for (const resolve of this.waiting) resolve()
    this.waiting.clear()
  }
}
