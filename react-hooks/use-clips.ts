import { useMemo } from 'react'
import type { ClipSummary } from '../js'
import { usePaperclip } from './use-paperclip'
import { useSource } from './use-source'

/** The cached clips, newest first, or the first `limit` of them. It works offline, and follows other tabs. */
export function useClips({ limit }: { limit?: number } = {}): readonly ClipSummary[] {
  const client = usePaperclip()
  const list = useMemo(() => client.observeClips({ limit }), [client, limit])
  return useSource(list, (clips) => clips)
}
