import { useState } from 'react'
import type { View } from './steps'

/** Reads the job to its end, calling `changed` with what makes its view whenever there is news. */
export type Reader = (changed: (view: () => Partial<View>) => void) => Promise<void>

/** Renders at most once an animation frame, and at once at the end. */
export function useFrames(read: Reader): View {
  const [view, setView] = useState<Partial<View>>({})
  function start(): void {
    let [frame, latest] = [0, (): Partial<View> => ({})]
    const show = (end?: Partial<View>): void => {
      if (end) cancelAnimationFrame(frame)
      frame = 0
      setView({ ...latest(), ...end })
    }
    read((view) => {
      latest = view
      frame ||= requestAnimationFrame(() => show())
    }).then(
      () => show({ isDone: true }),
      (error: unknown) => show({ error }),
    )
  }
  return { start, isDone: false, ...view }
}
