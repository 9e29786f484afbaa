import type { CacheStatus } from '../js'
import { usePaperclip } from './use-paperclip'
import { useSource } from './use-source'

/** How the IndexedDB cache fares, so that an app can say when results will not outlive the page. */
export function useCacheStatus(): CacheStatus {
  return useSource(usePaperclip(), ({ cacheStatus }) => cacheStatus)
}
