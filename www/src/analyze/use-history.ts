import type { ClipSummary, ServerClips, ServerClipSummary } from 'paperclip-client'
import { useClips } from 'paperclip-client/react'
import { REPORT_MODEL } from '../../contract'
import { useServerList } from '../common/use-server-list'

export type HistoryRow = ClipSummary & Partial<ServerClipSummary>

export interface History extends Pick<ServerClips, 'loading' | 'connection' | 'error'> {
  rows: HistoryRow[]
  /** Present if the server may have older reports. */
  showMore?: () => void
}

/** Whether a cached clip belongs in the history even if the server does not list it. */
function isKeptHere({ pinned, status, request }: ClipSummary): boolean {
  const isUnsent = status === 'starting' && request?.model === REPORT_MODEL
  // The analyzer's own reports, such as those of the agents, have no tag.
  return pinned || isUnsent || request?.model === 'analyzer'
}

/** The server's list, which is live on every device, and the reports that only this device has. */
export function useHistory(): History {
  const { clips: listed, showMore } = useServerList(REPORT_MODEL)
  const listedIds = new Set(listed.map((clip) => clip.clipId))
  const onlyHere = useClips().filter((clip) => !listedIds.has(clip.clipId) && isKeptHere(clip))
  const { loading, connection, error } = listed
  return {
    rows: [...listed, ...onlyHere].sort((a, b) => b.createdAt - a.createdAt),
    loading,
    connection,
    error,
    showMore,
  }
}
