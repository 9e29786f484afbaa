import type { ClipState } from 'paperclip-client'
import type { ReactElement, ReactNode, Ref } from 'react'
import { Badge } from '../common/badge'
import { isCutOff } from '../common/connection'
import { formatBytes, formatTime } from '../common/format'
import { Notice } from '../common/notice'
import { isRunning, metaOf } from './items'

interface Props {
  state: ClipState
  headingRef?: Ref<HTMLHeadingElement>
  /** Buttons beside the title. */
  actions?: ReactNode
  /** The button that helps after a failure or a cancel. It has a place of its own, far from Cancel. */
  remedy?: ReactNode
}

function describe(state: ClipState): string {
  if (state.status === 'completed') return 'Finished.'
  if (state.status === 'cancelled' || state.status === 'error') return 'Stopped.'
  if (isCutOff(state.connection)) {
    if (state.status === 'idle') return 'This report is not on this device. It opens when the connection is back.'
    return state.status === 'starting'
      ? 'No connection. The job starts when it is back.'
      : 'No connection. The job goes on, and this page will catch up.'
  }
  if (state.upload) return `Uploading ${formatBytes(state.upload.sent)} of ${formatBytes(state.upload.total)}`
  if (state.question) return 'Waiting for an answer.'
  return state.message ?? (state.status === 'idle' ? 'Opening…' : 'Starting…')
}

/** What a job shows above its result: status, connection, progress, errors and controls. */
export function JobHeader({ state, headingRef, actions, remedy }: Props): ReactElement {
  const { status, connection, error, retryAt, upload } = state
  const { title, note } = metaOf(state)
  const suggestion = retryAt ? `The next try is due: ${formatTime(retryAt)}.` : error?.suggestion
  return (
    <header className="job card" data-status={status} data-running={isRunning(state)}>
      <div className="job-title">
        <h1 dir="auto" ref={headingRef} tabIndex={-1}>
          {title}
        </h1>
        {status !== 'idle' && <Badge label="Job" value={state.question ? 'waiting' : status} />}
        {connection !== 'idle' && !state.ended && <Badge label="Connection" value={connection} />}
        <div className="job-actions">{actions}</div>
      </div>
      {isRunning(state) && upload ? (
        <progress aria-label="Upload" value={upload.sent} max={upload.total} />
      ) : (
        <progress aria-label="Progress" value={state.progress} max={100} />
      )}
      <p className="job-message">
        <span>{describe(state)}</span>
        {state.progress > 0 && <span>{Math.round(state.progress)}%</span>}
      </p>
      {status === 'cancelled' && (
        <Notice tone="plain" problem={{ message: 'The job was cancelled.', suggestion: 'What had arrived is kept.' }}>
          {remedy}
        </Notice>
      )}
      {status !== 'cancelled' && error && <Notice problem={{ message: error.message, suggestion }}>{remedy}</Notice>}
      {note && <Notice tone="warn" problem={{ message: note }} />}
    </header>
  )
}
