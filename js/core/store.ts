import type { Field, StreamKind } from '../bridge/boundary'
import type { Bridge } from '../bridge/bridge'
import { parseError, parseJson } from '../bridge/json'
import type { RecordSink } from '../bridge/records'
import { errorOf, messageOf, type PaperclipError } from '../error'
import type { CacheStrategy } from '../options'
import { Observable } from './observable'
import { notifyNow, scheduleNotify } from './schedule'
import type { ClipState } from './types'

/** What the engine says of a stream. Sessions and channels have only some of it. */
export type Fields = Omit<ClipState, 'request' | 'text' | 'reasoning' | 'chunks' | 'retry'>

export const BLANK_FIELDS: Fields = {
  status: 'idle',
  clipId: null,
  progress: 0,
  message: null,
  result: null,
  meta: null,
  error: null,
  canRetry: false,
  retryAt: null,
  pending: false,
  ended: false,
  removed: false,
  connection: 'idle',
  connectionError: null,
  stale: false,
  restoring: false,
  upload: null,
  question: null,
  answerError: null,
}

const AT_REST = { connection: 'idle', connectionError: null, restoring: false, pending: false } as const

/** Fails to compile if the engine has a field that `Fields` lacks, or gives another type. */
type Checked<F> = F extends Partial<Fields> ? F : never
const plainField = <F>(field: F & Checked<F>): Partial<Fields> => field

function parseField(field: Field): Partial<Fields> {
  if ('error' in field) return { error: parseError(field.error) }
  if ('connectionError' in field) return { connectionError: parseError(field.connectionError) }
  if ('answerError' in field) return { answerError: parseError(field.answerError) }
  if ('question' in field)
    return { question: field.question && { ...field.question, data: parseJson(field.question.data) } }
  if ('meta' in field) return { meta: parseJson(field.meta) }
  if ('result' in field) return { result: parseJson(field.result) }
  return plainField(field)
}

export interface StoreContext {
  bridge: Bridge
  /** The app is using the client. */
  noteUse(): void
  /** A start has just been given to the bridge. */
  noteStart(): void
}

/** A store lives while it is watched or has a request under way, and otherwise while the app refers to it. */
const retained = new Set<unknown>()

/** TypeScript's copy of one stream. It gathers what the engine hands over, and shows it once a frame. */
export abstract class Store<T> extends Observable<T> {
  abstract readonly kind: StreamKind
  /** `dead`: nothing will come any more, since the id is bad or the clip was removed or cleared. */
  link: 'closed' | 'open' | 'dead' = 'closed'
  protected fields = { ...BLANK_FIELDS }
  private hasNews = false

  constructor(
    protected readonly context: StoreContext,
    readonly id: string,
    public strategy: CacheStrategy,
    initial: T,
  ) {
    super(initial)
  }

  protected abstract makeSnapshot(): T
  protected abstract sink(isRestored: boolean): RecordSink
  /** With `staysShown`, a clip's snapshots keep the old content until the new has caught up. */
  abstract dropContent(staysShown?: boolean): void

  /** Has the engine send all of the stream from its start. */
  protected open(): void {
    this.link = 'open'
    this.dropContent()
    this.context.noteUse()
    this.context.bridge.command({ open: { id: this.id, kind: this.kind, isCached: this.strategy === 'indexeddb' } })
  }

  /** Tells the engine whether to read the stream. */
  onWatch(): void {
    if (this.link === 'closed' && this.isWatched) this.open()
    if (this.link === 'open') this.context.bridge.inform(this.isWatched ? { watch: this.id } : { unwatch: this.id })
    this.retain()
  }

  private retain(): void {
    if (this.link === 'open' && (this.isWatched || this.fields.pending)) retained.add(this)
    else retained.delete(this)
  }

  takeRecords(readInto: (sink: RecordSink) => void, isRestored: boolean): void {
    try {
      readInto(this.sink(isRestored))
      this.change({})
    } catch (cause) {
      // Nothing may be thrown through the module, and a string has a limit of its own: about 500 MB.
      const suggestion = "Send it as a file, or read it with `onChunk` and the cache strategy 'none'."
      this.fail(errorOf('CLIP_TOO_LARGE', `The result is too large for this browser: ${messageOf(cause)}`, suggestion))
      queueMicrotask(() => this.context.bridge.inform({ forget: this.id }))
    }
  }

  takeFields(fields: Field[], isRestored: boolean): void {
    this.change(Object.assign({}, ...fields.map(parseField)), isRestored)
    // A restore and an end come once, so they need not wait their turn.
    if (isRestored || this.fields.status === 'completed') queueMicrotask(notifyNow)
  }

  protected change(changes: Partial<Fields>, _isRestored = false): void {
    Object.assign(this.fields, changes)
    if ('pending' in changes) this.retain()
    this.hasNews = true
    scheduleNotify(this.publish)
  }

  /** Shows an error that the engine knows nothing of. With `canRetry` the stream may be opened again. */
  fail(error: PaperclipError, canRetry = false): void {
    this.link = canRetry ? 'closed' : 'dead'
    this.change({ ...AT_REST, status: 'error', error, canRetry, ended: true })
    this.refresh()
  }

  /** The engine has let go of the stream. What is shown stays. */
  close(): void {
    if (this.link === 'open') this.link = 'closed'
    this.change(AT_REST)
    this.refresh()
  }

  /** The engine has let go of the stream, and nothing of it may be shown any more. */
  erase(removed = false): void {
    this.close()
    this.dropContent()
    this.change({ ...BLANK_FIELDS, removed })
    this.refresh()
  }

  /** Brings the snapshot up to date. Subscribers hear of it at the next frame. */
  protected refresh(): void {
    if (this.hasNews) this.snapshot = this.makeSnapshot()
    this.hasNews = false
  }

  private readonly publish = (): void => {
    this.refresh()
    this.announce()
  }

  protected announce(): void {
    this.notify()
  }
}
