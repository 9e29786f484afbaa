import type { FileData } from 'paperclip-client'
import type { ReactNode } from 'react'
import { counted } from '../lib/format'
import type { LeftOutRows } from '../lib/schemas'

function download({ name, blob }: FileData): void {
  const href = URL.createObjectURL(blob)
  Object.assign(document.createElement('a'), { href, download: name }).click()
  // Some browsers read the address only after they have asked the user.
  setTimeout(() => URL.revokeObjectURL(href), 60_000)
}

export function LeftOut({ groups, fullList }: { groups: LeftOutRows[]; fullList?: FileData }): ReactNode {
  const total = groups.reduce((sum, { count }) => sum + count, 0)
  if (total === 0) return <p className="hint">No row was left out.</p>
  return (
    <div className="notice">
      <strong>{counted(total, 'row')} left out</strong>
      <ul>
        {groups.map(({ reason, count, lines }) => (
          <li key={reason}>
            {reason}: {count === 1 ? 'line' : 'lines'} {lines}
          </li>
        ))}
      </ul>
      {fullList && <button onClick={() => download(fullList)}>Download the whole list</button>}
    </div>
  )
}
