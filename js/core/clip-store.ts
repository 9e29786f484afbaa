import type { Draft } from '../bridge/start-request'
import type { PaperclipError } from '../error'
import type { CacheStrategy } from '../options'
import { ClipContent } from './clip-content'
import { Emitter } from './observable'
import { answerJson } from './request'
import { BLANK_FIELDS, Store, type Fields, type StoreContext } from './store'
import type { ClipState, Delta, RequestSummary } from './types'

export type ClipEvent =
  | { type: 'arrived' | 'restored'; deltas: Delta[] }
  | { type: 'reset' }
  /** With no error the job has completed. */
  | { type: 'ended'; error: PaperclipError | null }

export const IDLE: ClipState = { ...BLANK_FIELDS, request: null, text: '', reasoning: '', chunks: [], retry: () => {} }
export const RESTORING: ClipState = { ...IDLE, restoring: true }

export class ClipStore extends Store<ClipState> {
  readonly kind = 'clip'
  readonly events = new Emitter<[ClipEvent, ClipState]>()
  /** The request while the job runs, if this page started it. */
  draft: Draft | undefined
  /** The client has let go of the clip, so it will not end here. */
  private isAbandoned = false
  private request: RequestSummary | null = null
  private content: ClipContent | undefined
  private isContentRestored = false
  /** `content` is of a history that has yet to catch up with the one in the snapshot. */
  private isCatchingUp = false
  /** Set while the engine has yet to be given the start. */
  private unsentStart: (() => void) | undefined
  /** What has happened since the last snapshot. */
  private news: ClipEvent[] = []
  /** The calls of listeners that wait for the next frame. */
  private calls: (() => void)[] = []

  constructor(context: StoreContext, id: string, strategy: CacheStrategy) {
    super(context, id, strategy, IDLE)
    Object.assign(this.fields, { clipId: id, restoring: strategy === 'indexeddb' })
    this.snapshot = this.makeSnapshot()
  }

  /** Nothing more will come, unless the user retries. */
  get isOver(): boolean {
    return this.snapshot.ended || this.isAbandoned
  }

  protected override open(): void {
    this.isAbandoned = false
    super.open()
    if (this.strategy !== 'indexeddb' || this.request) return
    this.context.bridge.run(async ({ core }) => {
      this.takeRequest(await core.requestSummary(this.id))
    })
  }

  takeRequest(request: unknown): void {
    if (!request || this.link !== 'open') return
    this.request = request as RequestSummary
    this.change({})
  }

  /** A start that failed with the module's loading waits for `retry()`, since the user may have started another. */
  override onWatch(): void {
    if (this.link === 'open' || !this.unsentStart) super.onWatch()
  }

  /** Reads the clip again, if it has kept no content and now should. */
  keepContent(strategy: CacheStrategy): void {
    if (this.strategy !== 'none' || strategy === 'none') return
    this.strategy = strategy
    if (this.link !== 'open') return
    this.open()
    this.onWatch()
    this.refresh()
  }

  start(draft: Draft, autoRetry: boolean): void {
    this.link = 'open'
    this.isAbandoned = false
    this.draft = draft
    this.request = draft.summary as RequestSummary
    this.unsentStart = () => this.start(draft, autoRetry)
    this.dropContent()
    // This is the engine's first word on any start, and the module may still be loading.
    this.change({ ...BLANK_FIELDS, clipId: this.id, status: 'starting', connection: 'connecting', pending: true })
    this.context.noteUse()
    this.context.bridge.run((engine) => {
      this.unsentStart = undefined
      engine.start(draft, { isCached: this.strategy === 'indexeddb', autoRetry })
    })
    this.context.noteStart()
    // The engine takes a start to be watched, and the caller has until then to subscribe.
    queueMicrotask(() => this.onWatch())
    this.refresh()
  }

  cancel = (): void => {
    if (this.link === 'closed' && !this.fields.ended) this.open()
    if (this.link === 'open') this.context.bridge.command({ cancel: this.id })
    this.refresh()
  }

  retry = (): void => {
    if (!this.fields.canRetry) return
    if (this.unsentStart) return this.unsentStart()
    if (this.link === 'closed') {
      this.change({ ...BLANK_FIELDS, clipId: this.id })
      this.open()
      this.onWatch()
    }
    this.context.bridge.command({ retry: this.id })
    this.refresh()
  }

  /** The answer is for the question that the user sees, whatever the job has asked since. */
  answer(value: unknown): void {
    const [{ question }, json] = [this.snapshot, answerJson(value)]
    if (!question || this.link === 'dead') return
    if (this.link === 'closed') this.open()
    this.context.bridge.command({ answer: { id: this.id, questionId: question.id, value: json } })
    this.refresh()
  }

  protected sink(isRestored: boolean): ClipContent {
    this.isContentRestored = isRestored
    return (this.content ??= new ClipContent(this.strategy !== 'none', (delta) => this.noteDelta(delta)))
  }

  private noteDelta(delta: Delta): void {
    const [last, type] = [this.news.at(-1), this.isContentRestored ? 'restored' : 'arrived'] as const
    if (last?.type === type) last.deltas.push(delta)
    else this.news.push({ type, deltas: [delta] })
  }

  dropContent(staysShown = false): void {
    if (this.isCatchingUp && !staysShown) this.showNewContent()
    this.isCatchingUp = staysShown
    if (!this.content) return
    this.content = undefined
    this.news.push({ type: 'reset' })
    this.change({})
  }

  showNewContent(): void {
    this.isCatchingUp = false
    this.change({})
  }

  override close(): void {
    this.isAbandoned = true
    super.close()
  }

  override erase(removed?: boolean): void {
    this.link = 'dead'
    this.request = null
    this.draft = this.unsentStart = this.content = undefined
    this.news = []
    this.calls = []
    super.erase(removed)
  }

  protected override change(changes: Partial<Fields>, isRestored = false): void {
    const { ended, status: before } = this.fields
    super.change(changes)
    const { status, error } = this.fields
    if (!this.fields.ended || (ended && status === before)) return
    if (status === 'completed') this.draft = undefined
    if (!isRestored && status !== 'cancelled') this.news.push({ type: 'ended', error })
  }

  protected makeSnapshot(): ClipState {
    // Until the server has confirmed a start, only its request holds `meta`.
    const fields = { ...this.fields, meta: this.fields.meta ?? this.request?.meta ?? null, request: this.request }
    if (this.isCatchingUp) return { ...this.snapshot, ...fields }
    // Whoever listens from now on finds these events in the snapshot.
    const emit = this.events.prepare()
    for (const event of this.news.splice(0)) this.calls.push(() => emit(event, this.snapshot))
    return { ...IDLE, ...fields, ...this.content?.share(), retry: this.retry }
  }

  protected override announce(): void {
    this.calls.splice(0).forEach((call) => call())
    this.notify()
  }
}
