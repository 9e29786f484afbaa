import { useEffect, useInsertionEffect, useLayoutEffect, useReducer, useState, useSyncExternalStore } from 'react'
import { noteRender, type Source } from '../js'
import { useLatest } from './use-latest'

/** For each mounted hook, what renders it again if it is behind its source. */
const checks = new Set<() => void>()
let hasCheckedCommit = false

const subscribeToNothing = (): (() => void) => () => {}

// React 18 warns of layout effects on the server, where no effect runs anyway.
export const useBeforePaint = typeof window === 'undefined' ? useEffect : useLayoutEffect

/** True on the server and while hydrating, when both sides must render the same. */
export function useIsPrerender(): boolean {
  return useSyncExternalStore(
    subscribeToNothing,
    () => false,
    () => true,
  )
}

/**
 * Renders `select(snapshot)` whenever that changes, by a shallow comparison.
 *
 * `useSyncExternalStore` is not used for this: its renders are synchronous, and a busy stream would keep a transition
 * from ever ending. Ordinary updates wait for the transition. What could then tear is mended before the paint.
 */
export function useSource<S, T>(source: Source<S>, select: (snapshot: S) => T): T {
  const [, render] = useReducer((count: number) => count + 1, 0)
  const [keep] = useState(keepIfEqual<T>)
  const snapshot = useIsPrerender() ? source.getServerSnapshot() : source.getSnapshot()
  const value = keep(select(snapshot))
  const shown = useLatest({ source, snapshot, select, value })

  const [check] = useState(() => (): void => {
    const { source, snapshot, select, value } = shown.current
    try {
      const current = source.getSnapshot()
      if (current === snapshot || isShallowEqual(select(current), value)) return
    } catch {
      // The render throws it again, where an error boundary can catch it.
    }
    render()
  })

  useEffect(() => {
    const unsubscribe = source.subscribe(check)
    check()
    return unsubscribe
  }, [source, check])

  useBeforePaint(() => {
    checks.add(check)
    return () => void checks.delete(check)
  }, [check])

  // Every insertion effect of a commit runs before its first layout effect, so all hooks are checked once in each.
  useInsertionEffect(() => void (hasCheckedCommit = false), [snapshot])
  useBeforePaint(() => {
    if (hasCheckedCommit) return check()
    hasCheckedCommit = true
    noteRender()
    checks.forEach((each) => each())
  }, [snapshot, check])

  return value
}

function keepIfEqual<T>(): (value: T) => T {
  let last: T
  return (value) => (isShallowEqual(value, last) ? last : (last = value))
}

function isShallowEqual(a: unknown, b: unknown): boolean {
  if (Object.is(a, b)) return true
  if (Array.isArray(a))
    return Array.isArray(b) && a.length === b.length && a.every((each, place) => Object.is(each, b[place]))
  if (!isPlain(a) || !isPlain(b)) return false
  const keys = Object.keys(a)
  return keys.length === Object.keys(b).length && keys.every((key) => key in b && Object.is(a[key], b[key]))
}

function isPlain(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && Object.getPrototypeOf(value) === Object.prototype
}
