import { guarded, misuse, PaperclipError } from '../error'
import { checkStrategy, type CacheStrategy } from '../options'
import { handleOf, type ClipHandle } from './clip-handle'
import { ClipHolder } from './clip-holder'
import { IDLE, RESTORING, type ClipEvent } from './clip-store'
import { clipStore, startClip } from './clips'
import { Observable } from './observable'
import type { Runtime } from './runtime'
import { scheduleNotify } from './schedule'
import { checkChunk, createChecker, type ChunkOf, type ChunkSchemas } from './schemas'
import type { Chunk, ClipCallbacks, ClipOptions, ClipRequest, ClipState } from './types'

export interface CheckedClipState<C = Chunk> extends ClipState<C> {
  /** An error for each item that its schema refused. Those items are not in `chunks`. */
  invalid: readonly PaperclipError[]
}

export interface ClipObserverOptions<Schemas = undefined> extends ClipOptions, ClipCallbacks<ChunkOf<Schemas>> {
  /** Observers with one key share one clip, and with the cache a reload returns to it. */
  key?: string
  /** Shows an existing clip, until `startClip` replaces it. It wins over `key`. */
  clipId?: string | null
  /** Standard Schema validators by chunk type: they check and type `chunks`. */
  schemas?: Schemas
  /** An item has arrived that its schema refuses. Default: `console.error`. */
  onInvalid?: (error: PaperclipError) => void
}

export type AnyObserverOptions = Omit<ClipObserverOptions, 'schemas'> & { schemas?: ChunkSchemas }

/** The options that decide what an observer shows. Others need a new observer. */
function identityOf({ key, clipId, cacheStrategy, schemas }: AnyObserverOptions): string {
  return JSON.stringify([key, clipId || null, cacheStrategy, Object.keys(schemas ?? {})])
}

const NONE_INVALID: readonly PaperclipError[] = []

/** All that a framework's `useClipState` needs: one clip after another, with callbacks and schemas. */
export class ClipObserver<C = Chunk> extends Observable<CheckedClipState<C>> {
  readonly cacheStrategy: CacheStrategy
  /** What `key` shows, or what an observer with no key has started. */
  private readonly own: ClipHolder
  /** `own`, unless there is a `clipId`. */
  private readonly shown: ClipHolder
  private readonly identity: string
  private readonly checkChunks = createChecker()
  private unchecked: ClipState | undefined
  /** What has happened while nothing was subscribed, as in a hidden part of the page. */
  private missed: [ClipEvent, ClipState][] = []
  private stopListening: (() => void) | undefined
  private stopFollowing: (() => void)[] = []

  /** @internal Does no I/O. */
  static create(
    runtime: Runtime,
    options: AnyObserverOptions,
    holderOf: HolderOf,
    previous?: ClipObserver,
  ): ClipObserver {
    if (Object(options) !== options) {
      throw misuse('useClipState takes options.', 'Call useClipState({ clipId }) or useClipState({ key }).')
    }
    checkStrategy(options.cacheStrategy)
    const earlier = previous?.runtime === runtime ? previous : undefined
    if (earlier?.identity === identityOf(options)) return earlier
    const strategy = options.cacheStrategy ?? runtime.strategy
    if (options.key != null) return new ClipObserver(runtime, options, holderOf(String(options.key), strategy))
    return new ClipObserver(
      runtime,
      options,
      earlier && earlier.options.key == null ? earlier.own : new ClipHolder(runtime),
    )
  }

  private constructor(
    private readonly runtime: Runtime,
    private options: AnyObserverOptions,
    own: ClipHolder,
  ) {
    const strategy = options.cacheStrategy ?? runtime.strategy
    const isNamed = !!options.clipId && runtime.options.scope !== null
    const initial = isNamed ? (strategy === 'indexeddb' ? RESTORING : IDLE) : own.getServerSnapshot()
    super({ ...initial, invalid: NONE_INVALID } as CheckedClipState<C>)
    this.cacheStrategy = strategy
    this.identity = identityOf(options)
    this.own = own
    this.shown = isNamed ? new ClipHolder(runtime) : own
    this.showNamedClip()
  }

  /** Replaces the callbacks, `autoRetry` and the schemas of the same types. */
  setOptions(
    options: Omit<ClipObserverOptions<ChunkSchemas | undefined>, keyof ClipCallbacks> & ClipCallbacks<C>,
  ): void {
    const { key, clipId } = this.options
    this.options = { ...(options as AnyObserverOptions), key, clipId }
  }

  override getSnapshot = (): CheckedClipState<C> => {
    const state = this.shown.getSnapshot()
    if (state !== this.unchecked) this.snapshot = this.check(state) as CheckedClipState<C>
    this.unchecked = state
    return this.snapshot
  }

  /** While the clip runs, an equal request returns that clip, and another takes its place. */
  readonly startClip = (request: ClipRequest): ClipHandle => {
    const { runtime, own, shown } = this
    const options = { cacheStrategy: this.cacheStrategy, autoRetry: this.options.autoRetry }
    const store = startClip(runtime, request, options, shown.store)
    const state = store.getSnapshot()
    if (runtime.options.scope === null) console.error(state.error)
    if (store !== own.store) own.choose(store)
    if (shown !== own) shown.show(store)
    // It failed before anything could listen to it.
    if (store.link === 'dead') scheduleNotify(() => shown.events.emit({ type: 'ended', error: state.error }, state))
    return handleOf(store)
  }

  /** Stops the job. The partial result stays. */
  readonly cancel = (): void => this.shown.store?.cancel()

  readonly retry = (): void => this.shown.store?.retry()

  /** Answers `state.question`. It waits in the outbox until the server has it, and the first answer wins. */
  readonly answer = (value: unknown): void => this.shown.store?.answer(value)

  /** Lets go of the clip that was started here. The job goes on. */
  readonly reset = (): void => {
    this.own.choose(undefined)
    this.showNamedClip()
  }

  /** Ends the callbacks, which otherwise keep what they miss until the next subscription. */
  detach(): void {
    this.stopListening?.()
    this.stopListening = undefined
    this.missed = []
  }

  private showNamedClip(): void {
    if (this.shown !== this.own) this.shown.show(clipStore(this.runtime, this.options.clipId!, this.cacheStrategy))
  }

  protected onWatch(): void {
    this.stopFollowing.splice(0).forEach((stop) => stop())
    if (!this.isWatched) return
    this.stopListening ??= this.shown.events.add((event, state) => this.takeEvent(event, state))
    this.showAgain()
    if (this.shown !== this.own) this.shown.store?.keepContent(this.cacheStrategy)
    this.stopFollowing = [this.shown.subscribe(this.notify), this.runtime.resumed.add(() => this.showAgain())]
    scheduleNotify(() => this.missed.splice(0).forEach(([event, state]) => this.takeEvent(event, state)))
  }

  /** After a logout or a change of user, `clipId` is asked for again. A removed clip stays removed. */
  private showAgain(): void {
    const { error, removed } = this.shown.getSnapshot()
    if (this.shown.store?.link === 'dead' && !error && !removed) this.showNamedClip()
  }

  private takeEvent(event: ClipEvent, state: ClipState): void {
    const { schemas, onChunk, onReset, onError, onComplete, onInvalid = console.error } = this.options
    if (event.type === 'restored' || (event.type === 'arrived' && !schemas && !onChunk)) return
    if (!this.isWatched || this.missed.length) return void this.missed.push([event, state])
    if (event.type === 'reset') return guarded(() => onReset?.())
    if (event.type === 'ended') {
      return guarded(() => (event.error ? onError?.(event.error, this.check(state)) : onComplete?.(this.check(state))))
    }
    for (const delta of event.deltas) {
      guarded(() => {
        const verdict = schemas ? checkChunk(delta, schemas) : delta
        if (verdict instanceof PaperclipError) onInvalid(verdict)
        else onChunk?.(verdict)
      })
    }
  }

  private check(state: ClipState): CheckedClipState {
    const { schemas } = this.options
    return { ...state, invalid: NONE_INVALID, ...(schemas && this.checkChunks(state.chunks, schemas)) }
  }
}

type HolderOf = (key: string, strategy: CacheStrategy) => ClipHolder
