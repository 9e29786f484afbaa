import { errorOf } from '../error'
import type { ClipStore } from './clip-store'
import type { Delta } from './types'

/** What has arrived, and then each delta. */
export async function* iterate(store: ClipStore): AsyncGenerator<Delta, void> {
  let queue: Delta[] = [...store.getSnapshot().chunks]
  let [isOver, hasYielded, wasReset] = [store.isOver, false, false]
  let wake = (): void => {}
  const stopListening = store.events.add((event) => {
    if (event.type === 'reset') [queue, wasReset] = [[], hasYielded]
    else if (event.type !== 'ended') for (const delta of event.deltas) queue.push(delta)
  })
  const onChange = (): void => {
    isOver = store.isOver
    wake()
  }
  // Subscribing would read a disposed client's clip again.
  const unsubscribe = isOver ? undefined : store.subscribe(onChange)
  try {
    while (!wasReset && (queue.length || !isOver)) {
      hasYielded ||= queue.length > 0
      if (queue.length) yield* queue.splice(0)
      else await new Promise<void>((resolve) => (wake = resolve))
    }
  } finally {
    stopListening()
    unsubscribe?.()
  }
  const { error, ended } = store.getSnapshot()
  if (error) throw error
  if (wasReset || !ended) {
    const message = 'The clip began again, or its client was cleared or disposed.'
    throw errorOf('CLIP_INTERRUPTED', message, 'Read it again from its start.')
  }
}
