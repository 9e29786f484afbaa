import { guarded } from '../error'

const MIN_INTERVAL_MS = 16

const due = new Set<() => void>()
let lastRunAt = -Infinity
let lastCheck = 0

/**
 * Runs `task` together with all others, so that a framework renders once for them all, and at most once in a frame's
 * time. `requestAnimationFrame` is not used: it would cost a frame of its own before the one that paints the render,
 * would hold back the first token, and does not run in a hidden tab.
 */
export function scheduleNotify(task: () => void): void {
  if (due.size === 0) queueMicrotask(runWhenDue)
  due.add(task)
}

/** For a framework's binding to call after it has rendered news. A slow render then leaves the page a turn. */
export function noteRender(): void {
  lastRunAt = performance.now()
}

function runWhenDue(): void {
  // After `notifyNow` an earlier timer may still be set, and each would go on setting another. So only the last counts.
  const check = ++lastCheck
  const wait = lastRunAt + MIN_INTERVAL_MS - performance.now()
  // A longer wait means that a test has swapped the clock.
  if (wait > 1 && wait <= 2 * MIN_INTERVAL_MS) setTimeout(() => check === lastCheck && runWhenDue(), wait)
  else if (due.size) notifyNow()
}

export function notifyNow(): void {
  lastRunAt = performance.now()
  const tasks = [...due]
  due.clear()
  tasks.forEach(guarded)
}
