import { useClips } from 'paperclip-client/react'
import { useState, type ReactNode } from 'react'
import { useLinkedClipId } from '../lib/link'
import { statusOf } from '../lib/status'
import { titleOf } from '../lib/title'

const PAGE = 50
const MOST = 1000

export function History(): ReactNode {
  const [limit, setLimit] = useState(PAGE)
  const clips = useClips({ from: 'server', limit })
  const shown = useLinkedClipId()
  const isCutOff = clips.connection === 'offline' || clips.error !== null
  return (
    <nav className="card" aria-label="Past reports">
      <h2>Past reports</h2>
      {isCutOff ? (
        <p className="hint">The server cannot be reached, so this list may be out of date.</p>
      ) : (
        clips.length === 0 && <p className="hint">{clips.loading ? 'Loading…' : 'There are none yet.'}</p>
      )}
      {clips.map((clip) => (
        <a key={clip.clipId} href={`#${clip.clipId}`} aria-current={clip.clipId === shown}>
          {titleOf(clip.meta)}{' '}
          <span className="hint">{isCutOff && !clip.cached ? 'Not stored here' : statusOf(clip)}</span>
        </a>
      ))}
      {clips.length === limit && limit < MOST && <button onClick={() => setLimit(limit + PAGE)}>Show more</button>}
    </nav>
  )
}
