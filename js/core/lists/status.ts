import type { ServerClips, ServerClipSummary } from '../types'

export type Status = Pick<ServerClips, 'loading' | 'connection' | 'error'>

/** The status is not enumerable, so that the list compares and spreads as the plain array that it is. */
export function withStatus(clips: ServerClipSummary[], status: Status): ServerClips {
  for (const [name, value] of Object.entries(status)) Object.defineProperty(clips, name, { value })
  return clips as ServerClipSummary[] & Status
}

export const UNREAD: Status = { loading: true, connection: 'idle', error: null }
export const EMPTY = withStatus([], UNREAD)
