import type { ClipStore } from './clip-store'
import { iterate } from './iteration'
import type { ClipState, Delta, Source } from './types'

const handles = new WeakMap<ClipStore, ClipHandle>()

export function handleOf(store: ClipStore): ClipHandle {
  if (!handles.has(store)) handles.set(store, new ClipHandle(store))
  return handles.get(store)!
}

/**
 * One clip, with no framework. Iterating gives what has arrived and then each delta, and throws if the job fails or goes
 * back. A clip stays in memory while a handle, a hook or a `key` refers to it.
 */
export class ClipHandle implements Source<ClipState>, AsyncIterable<Delta> {
  readonly #store: ClipStore
  #done: Promise<ClipState> | undefined

  /** @internal */
  constructor(store: ClipStore) {
    this.#store = store
  }

  readonly getSnapshot = (): ClipState => this.#store.getSnapshot()
  readonly getServerSnapshot = (): ClipState => this.#store.getServerSnapshot()
  readonly subscribe = (listener: () => void): (() => void) => this.#store.subscribe(listener)
  /** Stops the job. The partial result stays. */
  readonly cancel = (): void => this.#store.cancel()
  /** Answers `state.question`. It waits in the outbox until the server has it, and the first answer wins. */
  readonly answer = (value: unknown): void => this.#store.answer(value)
  readonly retry = (): void => {
    this.#store.retry()
    void this.done
  }

  get id(): string {
    return this.getSnapshot().clipId ?? this.#store.id
  }

  /** The final state, also of a job that failed or was cancelled: this never rejects. */
  get done(): Promise<ClipState> {
    if (this.#store.isOver) return Promise.resolve(this.getSnapshot())
    return (this.#done ??= new Promise((resolve) => {
      const stop = this.subscribe(() => {
        if (!this.#store.isOver) return
        stop()
        this.#done = undefined
        resolve(this.getSnapshot())
      })
    }))
  }

  [Symbol.asyncIterator](): AsyncGenerator<Delta, void> {
    return iterate(this.#store)
  }
}
