import { useDebugValue, useInsertionEffect, useMemo, useRef, useState } from 'react'
import type { CheckedClipState, ChunkOf, ChunkSchemas, ClipObserver, ClipObserverOptions } from '../js'
import { isWaiting, untilShowable } from './suspense'
import { usePaperclip } from './use-paperclip'
import { useIsPrerender, useSource } from './use-source'

export interface UseClipStateOptions<
  Schemas = undefined,
  Selected = CheckedClipState<ChunkOf<Schemas>>,
> extends ClipObserverOptions<Schemas> {
  /** `state` is what this returns, and the component renders only when that changes. */
  select?: (state: CheckedClipState<ChunkOf<Schemas>>) => Selected
  /** Suspends while restoring, and from `startClip` until the first chunk or the end. */
  suspense?: boolean
}

type Actions = Pick<ClipObserver, 'startClip' | 'cancel' | 'retry' | 'answer' | 'reset'>

export interface UseClipStateResult<State = CheckedClipState> extends Actions {
  state: State
}

const WAITING = Symbol()

export function useClipState<
  Schemas extends ChunkSchemas | undefined = undefined,
  Selected = CheckedClipState<ChunkOf<Schemas>>,
>(options?: UseClipStateOptions<Schemas, Selected>): UseClipStateResult<Selected>

export function useClipState(options: UseClipStateOptions<undefined, unknown> = {}): UseClipStateResult<unknown> {
  const client = usePaperclip()
  // A ref outlives Fast Refresh, which empties every `useMemo`.
  const committed = useRef<ClipObserver>(undefined)
  const observer = client.observeClip(withoutCallbacks(options), committed.current)
  useInsertionEffect(() => {
    committed.current = observer
    observer.setOptions(options)
  })
  useInsertionEffect(() => () => observer.detach(), [observer])

  const { select, suspense } = options
  const isPrerender = useIsPrerender()
  const state = useSource(observer, (snapshot) => {
    if (suspense && !isPrerender && isWaiting(snapshot, observer)) return WAITING
    return select ? select(snapshot) : snapshot
  })
  useDebugValue(observer, describe)

  const [actions] = useState<Actions>(() => {
    const current = (): ClipObserver => committed.current ?? observer
    return {
      startClip: (request) => current().startClip(request),
      cancel: () => current().cancel(),
      retry: () => current().retry(),
      answer: (value) => current().answer(value),
      reset: () => current().reset(),
    }
  })
  const result = useMemo(() => ({ state, ...actions }), [state, actions])
  // Unlike `use`, this suspends in React 18 too.
  if (state === WAITING) throw untilShowable(observer, client)
  return result
}

/** React may drop this render, so the callbacks are set only once it is committed. */
function withoutCallbacks(options: ClipObserverOptions): ClipObserverOptions {
  if (Object(options) !== options) return options
  const { key, clipId, cacheStrategy, schemas } = options
  return { key, clipId, cacheStrategy, schemas, onInvalid: () => {} }
}

function describe(observer: ClipObserver): string {
  const { clipId, status, progress, connection } = observer.getSnapshot()
  return `${clipId ?? 'no clip'}: ${status}, ${Math.round(progress)}%, ${connection}`
}
