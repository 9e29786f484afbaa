import { usePaperclip } from 'paperclip-client/react'
import { useState, type ReactElement } from 'react'
import { Button } from '../common/button'
import { Dialog } from '../common/dialog'
import { Notice, type Problem } from '../common/notice'
import { metaOf } from '../report/items'
import type { HistoryRow } from './use-history'

const OFFLINE = { message: 'There is no connection.', suggestion: 'The report can be removed when it is back.' }

interface Props {
  row: HistoryRow
  isOffline: boolean
  onRemoved: () => void
  onClose: () => void
}

/** The server cannot bring an erased report back, so the user is asked first. */
export function RemoveDialog({ row, isOffline, onRemoved, onClose }: Props): ReactElement {
  const client = usePaperclip()
  const [removing, setRemoving] = useState(false)
  const [problem, setProblem] = useState<Problem>()

  function remove(): void {
    if (removing) return
    setRemoving(true)
    client
      .remove(row.clipId, { server: true })
      .then(onRemoved, setProblem)
      .finally(() => setRemoving(false))
  }

  return (
    <Dialog title="Remove this report?" onClose={onClose}>
      <p>
        <strong dir="auto">{metaOf(row).title}</strong> {row.pinned && 'is pinned. It '}will be erased from the server
        and from this device, and its links will stop working. This cannot be undone.
      </p>
      {isOffline ? <Notice tone="warn" problem={OFFLINE} /> : problem && <Notice problem={problem} />}
      <footer>
        <Button onClick={onClose}>Keep it</Button>
        <Button className="button danger" disabled={isOffline} onClick={remove}>
          {removing ? 'Removing…' : 'Remove'}
        </Button>
      </footer>
    </Dialog>
  )
}
