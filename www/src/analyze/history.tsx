import { useCacheStatus, usePaperclip } from 'paperclip-client/react'
import { useRef, useState, type ReactElement } from 'react'
import { flushSync } from 'react-dom'
import { Button } from '../common/button'
import { isCutOff } from '../common/connection'
import { formatMoment } from '../common/format'
import { Icon } from '../common/icon'
import { Notice, type Problem } from '../common/notice'
import { isRunning, metaOf } from '../report/items'
import { hrefOf } from '../route'
import { RemoveDialog } from './remove-dialog'
import { useHistory, type HistoryRow } from './use-history'

const CACHE_TROUBLE: Record<string, string> = {
  unavailable: 'This browser gives no storage, so reports do not open offline.',
  full: 'This browser’s storage is full. Remove a report to make room.',
  damaged: 'Some stored reports were damaged. They are fetched again when opened.',
}

interface Props {
  shownId: string | null
  onOpen: () => void
  onRemoved: (clipId: string) => void
}

function describe(row: HistoryRow, isOffline: boolean): string {
  if (isOffline && row.cached === false) return 'not on this device'
  if (row.question) return 'waiting for you'
  if (row.status === 'error') return 'failed'
  return isRunning(row) && row.progress > 0 ? `${Math.round(row.progress)}% done` : row.status
}

export function History({ shownId, onOpen, onRemoved }: Props): ReactElement {
  const client = usePaperclip()
  const cacheTrouble = CACHE_TROUBLE[useCacheStatus()]
  const { rows, loading, connection, error, showMore } = useHistory()
  const isOffline = isCutOff(connection)
  const heading = useRef<HTMLHeadingElement>(null)
  const [toRemove, setToRemove] = useState<HistoryRow>()
  const [pinProblem, setPinProblem] = useState<Problem>()

  function togglePin({ clipId, pinned }: HistoryRow): void {
    setPinProblem(undefined)
    client.pin(clipId, !pinned).catch(setPinProblem)
  }

  function finishRemoval(clipId: string): void {
    onRemoved(clipId)
    // The dialog would give the focus back to a button that is gone. Nothing else can take it while that is open.
    flushSync(() => setToRemove(undefined))
    heading.current?.focus()
  }

  return (
    <section className="history" aria-labelledby="history-title">
      <h2 id="history-title" ref={heading} tabIndex={-1}>
        History
      </h2>
      {cacheTrouble && <Notice tone="warn" problem={{ message: cacheTrouble }} />}
      {pinProblem && <Notice problem={pinProblem} />}
      {error && !isOffline && <Notice problem={error} />}
      {isOffline && rows.length === 0 && <p className="hint">The history needs a connection to load.</p>}
      {!isOffline && !loading && rows.length === 0 && <p className="hint">Reports appear here, in every browser.</p>}
      <ul>
        {rows.map((row) => (
          <li key={row.clipId} data-waiting={Boolean(row.question)}>
            <a href={hrefOf('analyze', row.clipId)} aria-current={row.clipId === shownId} onClick={onOpen}>
              <strong dir="auto">{metaOf(row).title}</strong>
              <small>
                {formatMoment(row.createdAt)} · <span>{describe(row, isOffline)}</span>
              </small>
            </a>
            <Button
              className="icon-button"
              aria-label={`Pin ${metaOf(row).title}`}
              title="Pin: always keep it on this device"
              aria-pressed={row.pinned}
              onClick={() => togglePin(row)}
            >
              <Icon name="pin" />
            </Button>
            <Button
              className="icon-button"
              aria-label={`Remove ${metaOf(row).title}`}
              title="Remove"
              onClick={() => setToRemove(row)}
            >
              <Icon name="remove" />
            </Button>
          </li>
        ))}
      </ul>
      {showMore && <Button onClick={showMore}>Show older reports</Button>}
      {toRemove && (
        <RemoveDialog
          row={toRemove}
          isOffline={isOffline}
          onRemoved={() => finishRemoval(toRemove.clipId)}
          onClose={() => setToRemove(undefined)}
        />
      )}
    </section>
  )
}
