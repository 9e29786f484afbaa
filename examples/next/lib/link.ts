import { useSyncExternalStore } from 'react'

function subscribe(listener: () => void): () => void {
  addEventListener('hashchange', listener)
  return () => removeEventListener('hashchange', listener)
}

/** The clip that the address names, as in `/#clp_…`. A fragment needs no request, so such links work offline too. */
export function useLinkedClipId(): string | undefined {
  return useSyncExternalStore(
    subscribe,
    () => /^#(clp_[\w-]{1,92})$/.exec(location.hash)?.[1],
    () => undefined,
  )
}

export function dropLink(): void {
  if (!location.hash) return
  history.replaceState(null, '', location.pathname + location.search)
  dispatchEvent(new Event('hashchange'))
}
