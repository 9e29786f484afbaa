import type { ClipObserver, ClipState, PaperclipClient } from '../js'

/** React needs this long, at most, to render again and subscribe for itself. */
const HANDOVER_MS = 1000

const waits = new WeakMap<ClipObserver, Promise<void>>()

/** The client of the last hook that suspended. */
export let lastSuspended: PaperclipClient | undefined

export function isWaiting(state: ClipState, observer: ClipObserver): boolean {
  const hasOutput = observer.cacheStrategy === 'none' ? state.status === 'streaming' : state.chunks.length
  return state.restoring || (state.clipId !== null && !hasOutput && !state.ended)
}

/** Reads the clip until there is something to show. A component that suspends as it mounts has no effect to do that. */
export function untilShowable(observer: ClipObserver, client: PaperclipClient): Promise<void> {
  lastSuspended = client
  const wait =
    waits.get(observer) ??
    new Promise<void>((resolve) => {
      const unsubscribe = observer.subscribe(() => {
        if (isWaiting(observer.getSnapshot(), observer) || waits.get(observer) !== wait) return
        waits.delete(observer)
        resolve()
        setTimeout(unsubscribe, HANDOVER_MS)
      })
    })
  waits.set(observer, wait)
  return wait
}
