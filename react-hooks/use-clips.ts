import { useMemo } from 'react'
import type { ClipListOptions, ClipSummary, ServerClips } from '../js'
import { usePaperclip } from './use-paperclip'
import { useSource } from './use-source'

/** The user's clips from any device, newest first. It is live, and offline it shows its last copy. */
export function useClips(options: ClipListOptions & { from: 'server' }): ServerClips
/** The cached clips, newest first. It works offline, and follows other tabs. */
export function useClips(options?: ClipListOptions): readonly ClipSummary[]
export function useClips({ from, tag, limit }: ClipListOptions = {}): readonly ClipSummary[] {
  const client = usePaperclip()
  const list = useMemo(() => client.observeClips({ from, tag, limit }), [client, from, tag, limit])
  // An array is compared by its rows alone, which would miss a change of the server list's status.
  return useSource(list, (clips) => ({ clips })).clips
}
