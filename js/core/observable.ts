import { guarded } from '../error'
import type { Source } from './types'

/** Listeners to an event. What one throws stops no other. */
export class Emitter<Values extends unknown[] = []> {
  private readonly entries = new Set<{ listener: (...values: Values) => void }>()

  get isEmpty(): boolean {
    return this.entries.size === 0
  }

  add(listener: (...values: Values) => void): () => void {
    const entry = { listener }
    this.entries.add(entry)
    return () => void this.entries.delete(entry)
  }

  /** Returns what tells those who listen now, unless they have stopped by then. */
  prepare(): (...values: Values) => void {
    const entries = [...this.entries]
    return (...values) =>
      entries.forEach((entry) => this.entries.has(entry) && guarded(() => entry.listener(...values)))
  }

  emit = (...values: Values): void => this.prepare()(...values)
}

/** A `Source` that knows when it gets a subscriber, and when it loses its last. */
export abstract class Observable<T> implements Source<T> {
  protected snapshot: T
  protected isWatched = false
  private readonly changes = new Emitter()
  protected readonly notify = this.changes.emit

  constructor(private readonly initial: T) {
    this.snapshot = initial
  }

  getSnapshot = (): T => this.snapshot

  getServerSnapshot = (): T => this.initial

  subscribe = (listener: () => void): (() => void) => {
    const remove = this.changes.add(listener)
    // Also where it is watched already, since the client may have been disposed meanwhile.
    this.setWatched(true)
    return () => {
      remove()
      // StrictMode, and a change of component, subscribe again within the tick.
      queueMicrotask(() => this.isWatched && this.changes.isEmpty && this.setWatched(false))
    }
  }

  private setWatched(isWatched: boolean): void {
    this.isWatched = isWatched
    this.onWatch()
  }

  protected abstract onWatch(): void
}
