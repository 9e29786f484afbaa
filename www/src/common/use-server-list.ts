import type { ServerClips } from 'paperclip-client'
import { useClips } from 'paperclip-client/react'
import { useState } from 'react'

const PAGE_SIZE = 50
/** The longest list that the server gives. */
export const MAX_ROWS = 1000

export interface ServerList {
  clips: ServerClips
  /** Present if the server may have older clips. */
  showMore?: () => void
}

/** The user's clips with this tag, live on every device, a page at a time. */
export function useServerList(tag: string): ServerList {
  const [limit, setLimit] = useState(PAGE_SIZE)
  const clips = useClips({ from: 'server', tag, limit })
  const mayHaveMore = clips.length >= limit && limit < MAX_ROWS
  return { clips, showMore: mayHaveMore ? () => setLimit(limit + PAGE_SIZE) : undefined }
}
