import type { PaperclipError } from '../error'
import { IDLE, RESTORING, type ClipEvent, type ClipStore } from './clip-store'
import { clipStore } from './clips'
import { Emitter, Observable } from './observable'
import type { Runtime } from './runtime'
import { scheduleNotify } from './schedule'
import type { ClipState } from './types'

/** Shows one clip after another. With a `key`, the cache remembers which across reloads. */
export class ClipHolder extends Observable<ClipState> {
  readonly events = new Emitter<[ClipEvent, ClipState]>()
  store: ClipStore | undefined
  /** `due`: the cache has yet to be asked for the key's clip. `asked`: its answer still counts. */
  private restore: 'due' | 'asked' | 'done'
  private stopListening: (() => void) | undefined
  private unsubscribe: (() => void) | undefined

  constructor(
    private readonly runtime: Runtime,
    private readonly key?: string,
  ) {
    super(key !== undefined || runtime.options.scope === null ? RESTORING : IDLE)
    this.restore = key === undefined ? 'done' : 'due'
  }

  override getSnapshot = (): ClipState => this.store?.getSnapshot() ?? this.snapshot

  /** The user's choice, which a reload comes back to. */
  choose(store: ClipStore | undefined): void {
    if (this.runtime.options.scope === null) return
    this.show(store)
    if (this.key !== undefined) this.runtime.bridge.command({ setKey: { key: this.key, id: store?.id ?? null } })
  }

  show(store: ClipStore | undefined): void {
    this.store = store
    this.snapshot = IDLE
    this.restore = 'done'
    this.stopListening?.()
    this.stopListening = store?.events.add(this.events.emit)
    this.followStore()
    queueMicrotask(this.notify)
  }

  /** The cache's answer, or the reason why it cannot be asked. */
  takeRestored(id: string | null, error?: PaperclipError): void {
    if (this.restore !== 'asked') return
    if (id !== null) return this.show(clipStore(this.runtime, id, 'indexeddb'))
    this.snapshot = error ? { ...IDLE, status: 'error', error, ended: true } : IDLE
    if (error) this.restore = 'due'
    scheduleNotify(this.notify)
  }

  /** The client's own user is back, so a key whose clip was taken from the screen shows it again. */
  restoreAgain(): void {
    if (this.key === undefined || (this.store && this.store.link !== 'dead')) return
    this.restore = 'due'
    this.onWatch()
  }

  protected onWatch(): void {
    this.followStore()
    if (!this.isWatched) return
    // The module is then ready by the time that the user starts something.
    this.runtime.load()
    if (this.restore !== 'due') return
    this.restore = 'asked'
    this.runtime.bridge.command({ restoreKey: this.key! })
  }

  private followStore(): void {
    this.unsubscribe?.()
    this.unsubscribe = this.isWatched ? this.store?.subscribe(this.notify) : undefined
  }
}
