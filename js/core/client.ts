import type { CacheStatus, Diagnostics } from '../bridge/boundary'
import { misuse } from '../error'
import { checkOptions, type CacheStrategy, type ClientOptions } from '../options'
import type { Payload, TraceStep } from '../wire'
import { ChannelStore, type Channel } from './channel'
import { handleOf, type ClipHandle } from './clip-handle'
import { ClipHolder } from './clip-holder'
import { ClipObserver, type AnyObserverOptions, type ClipObserverOptions } from './clip-observer'
import { clipStore, startClip } from './clips'
import { expose } from './debug'
import { assertId, checkId } from './ids'
import { Lists } from './lists/lists'
import { Observable } from './observable'
import { Runtime } from './runtime'
import { scheduleNotify } from './schedule'
import type { ChunkOf, ChunkSchemas } from './schemas'
import { SessionStore, type SessionState } from './session'
import type { Store } from './store'
import type { ClientState, ClipListOptions, ClipOptions, ClipRequest, ClipSummary, Source } from './types'
import type { ServerClips, ServerClipSummary } from './types'

export class PaperclipClient extends Observable<ClientState> {
  readonly #runtime: Runtime
  readonly #lists = new Lists()
  readonly #keys = new Map<string, ClipHolder>()
  #lazy: typeof import('./lazy') | undefined

  /** @internal */
  constructor(options: ClientOptions) {
    super({ cacheStatus: 'off', disconnected: false })
    this.#runtime = new Runtime(options, {
      onCacheStatus: (cacheStatus) => this.#change({ cacheStatus }),
      onKeyRestored: (key, id) => this.#keys.get(key)?.takeRestored(id),
      loadWithModule: async () => {
        this.#lazy = await import('./lazy')
        this.#lists.create = this.#lazy.createList
      },
      onLoadFailure: (error) => {
        this.#keys.forEach((holder) => holder.takeRestored(null, error))
        this.#lists.loadingEnded.emit(error)
      },
      onOwnerBack: () => this.#keys.forEach((holder) => holder.restoreAgain()),
      onRunning: (isRunning) => {
        if (options.isSample) return
        if (isRunning) this.#lazy?.warmUpWhenIdle(this.#runtime, PaperclipClient)
        // A client that was disposed of while it loaded is closed within this tick, and must stay so.
        queueMicrotask(() => this.#runtime.bridge.engine && this.#lists.loadingEnded.emit())
        try {
          if (process.env.NODE_ENV !== 'production') expose(this, isRunning ? this.#runtime.bridge.engine : undefined)
        } catch {
          // A page with no bundler has no `process`.
        }
      },
    })
    this.#runtime.forgotten.add(() =>
      this.#keys.forEach((holder) => holder.store?.link === 'open' || holder.show(undefined)),
    )
  }

  /** The default for this client's clips. */
  get cacheStrategy(): CacheStrategy {
    return this.#runtime.strategy
  }

  /** Anything but `'ready'` means that clips go on in memory alone. */
  get cacheStatus(): CacheStatus {
    return this.snapshot.cacheStatus
  }

  /** Loads the module now. What the cache's outbox holds then goes out, whatever is on screen. */
  preload(): void {
    this.#runtime.load()
  }

  /** Starts a job and reads it to its end. Whatever goes wrong shows in its state. */
  startClip(request: ClipRequest, options: ClipOptions = {}): ClipHandle {
    return readToEnd(handleOf(startClip(this.#runtime, request, options)))
  }

  /** An existing clip, from the cache as far as that has it, read to its end. */
  clip(id: string, { cacheStrategy }: Pick<ClipOptions, 'cacheStrategy'> = {}): ClipHandle {
    const store = clipStore(this.#runtime, id, cacheStrategy)
    if (cacheStrategy) store.keepContent(cacheStrategy)
    return readToEnd(handleOf(store))
  }

  /**
   * What a framework's `useClipState` is made of. It does no I/O until it is subscribed to or starts a job.
   *
   * When the options change, call this again with the `previous` observer. That one is returned if `key`, `clipId`,
   * `cacheStrategy` and the types in `schemas` are the same. If neither has a `key`, a new one keeps the old one's clip.
   */
  observeClip<Schemas extends ChunkSchemas | undefined = undefined>(
    options: ClipObserverOptions<Schemas> = {},
    previous?: ClipObserver<ChunkOf<Schemas>>,
  ): ClipObserver<ChunkOf<Schemas>> {
    const holderOf = (key: string, strategy: CacheStrategy): ClipHolder => {
      if (!this.#keys.has(key))
        this.#keys.set(key, new ClipHolder(this.#runtime, strategy === 'indexeddb' ? key : undefined))
      return this.#keys.get(key)!
    }
    const observer = ClipObserver.create(
      this.#runtime,
      options as AnyObserverOptions,
      holderOf,
      previous as ClipObserver,
    )
    return observer as ClipObserver<ChunkOf<Schemas>>
  }

  /** The user's clips, newest first. It rejects if the server cannot be asked. */
  clips(options: ClipListOptions & { from: 'server' }): Promise<ServerClipSummary[]>
  /** The cached clips, newest first. */
  clips(options?: ClipListOptions): Promise<ClipSummary[]>
  clips(options: ClipListOptions = {}): Promise<ClipSummary[]> {
    return this.#lists.read(this.#runtime, options)
  }

  /** The user's clips, kept up to date. Offline it shows its last copy, unless `keepsCopy` is false. */
  observeClips(options: ClipListOptions & { from: 'server'; keepsCopy?: boolean }): Source<ServerClips>
  /** The cached clips, kept up to date. */
  observeClips(options?: ClipListOptions): Source<readonly ClipSummary[]>
  observeClips(options: ClipListOptions = {}): Source<readonly ClipSummary[]> {
    return this.#lists.observe(this.#runtime, options)
  }

  /** Keeps a clip from eviction, and fetches what the cache lacks of it. */
  async pin(id: string, pinned = true): Promise<void> {
    await this.#bridgeFor(id).call(pinned ? { pin: id } : { unpin: id })
  }

  /** Downloads the file at `index` of a clip's `request.file_attachments`. It is tried once, and not cached. */
  async attachment(id: string, index: number): Promise<Blob> {
    if (!Number.isSafeInteger(index) || index < 0) {
      throw misuse(
        `${index} is not the index of an attachment.`,
        'Give its place in `request.file_attachments`, from 0.',
      )
    }
    return this.#bridgeFor(id).ask((engine) => engine.attachment(id, index))
  }

  /** Forgets a clip here, in every tab. With `server` it is first cancelled and erased there. */
  async remove(id: string, { server = false }: { server?: boolean } = {}): Promise<void> {
    await this.#bridgeFor(id).call(server ? { delete: id } : { remove: id })
  }

  /** Logout: stops reading, and erases this scope's memory and cache in every tab. No job is cancelled. */
  clear({ allScopes = false }: { allScopes?: boolean } = {}): Promise<void> {
    return this.#runtime.clear(allScopes)
  }

  /** A key for `localStorage` that belongs to this server and scope, and whose value `clear()` erases. */
  storageKey(name: string): string {
    return `${this.#runtime.databaseName} ${name}`
  }

  /** Lets go of every connection, timer and listener. No job is cancelled, and a later use starts afresh. */
  dispose(): void {
    this.#runtime.dispose()
  }

  /** Stays off the network until `reconnect()`, as if it were down. */
  disconnect(): void {
    this.#setDisconnected(true)
  }

  reconnect(): void {
    this.#setDisconnected(false)
  }

  channel(name = 'default'): Channel {
    return this.#stream(ChannelStore, name.startsWith('chn_') ? name : `chn_${name}`)
  }

  session<Data = unknown>(paperclipId: string): Source<SessionState<Data>> {
    return this.#stream(SessionStore, paperclipId) as Source<SessionState<Data>>
  }

  /** Appends to a session. Resolves once the server has stored the envelope. */
  async publish(id: string, payload: Payload, { trace }: { trace?: readonly TraceStep[] } = {}): Promise<void> {
    const publish = { id, payload: JSON.stringify(payload ?? null), trace: trace ? JSON.stringify(trace) : null }
    await this.#bridgeFor(id).call({ publish })
  }

  /** Each stream's cursor and counts, the cache's use and the module's memory. */
  inspect(): Promise<Diagnostics> {
    return this.#runtime.bridge.ask(({ core }) => core.inspect())
  }

  protected onWatch(): void {
    if (this.isWatched) this.preload()
  }

  #bridgeFor(id: string): Runtime['bridge'] {
    assertId(id)
    this.#runtime.noteUse()
    return this.#runtime.bridge
  }

  #setDisconnected(disconnected: boolean): void {
    this.#runtime.isDisconnected = disconnected
    this.#runtime.bridge.engine?.core.command({ setDisconnected: disconnected })
    this.#change({ disconnected })
    // A switch that shows this must not spring back for a frame.
    this.notify()
  }

  #change(changes: Partial<ClientState>): void {
    this.snapshot = { ...this.snapshot, ...changes }
    scheduleNotify(this.notify)
  }

  #stream<S extends Store<unknown>>(
    Kind: new (runtime: Runtime, id: string, strategy: CacheStrategy) => S,
    id: string,
  ): S {
    const { stores, strategy } = this.#runtime
    const known = stores.get(id)
    if (known instanceof Kind) return known
    const store = new Kind(this.#runtime, id, strategy)
    const error = checkId(id) ?? (known && misuse(`${id} is another kind of stream.`, 'Check the id.'))
    if (error) store.fail(error)
    else stores.add(id, store)
    return store
  }
}

function readToEnd(handle: ClipHandle): ClipHandle {
  void handle.done
  return handle
}

/** Does no I/O: the module loads on first use. */
export function createClient(options: ClientOptions = {}): PaperclipClient {
  checkOptions(options)
  return new PaperclipClient(options)
}
