import { useClipState } from 'paperclip-client/react'
import { useEffect, useRef, type ReactNode } from 'react'
import { useLinkedClipId } from '../lib/link'
import { schemas } from '../lib/schemas'
import { statusOf } from '../lib/status'
import { titleOf } from '../lib/title'
import { FilePicker } from './FilePicker'
import { Findings } from './Findings'
import { Question } from './Question'

export function Report(): ReactNode {
  const clipId = useLinkedClipId()
  const { state, startClip, cancel, retry, answer } = useClipState({ clipId, schemas })
  const isRunning = state.status !== 'idle' && !state.ended
  const isCutOff = state.connection === 'offline' || state.connectionError !== null

  // The focus comes here when a report opens, and when the button that had it goes away.
  const heading = useRef<HTMLHeadingElement>(null)
  useEffect(() => heading.current?.focus(), [clipId])
  function focusAfter(action: () => unknown): void {
    action()
    heading.current?.focus()
  }

  function start(file: File): void {
    const clip = startClip({ model: 'csv-report', input: {}, file_attachments: [file], meta: { title: file.name } })
    // From here on the address is the report's link: for a reload, a bookmark or another device.
    location.hash = clip.id
  }

  return (
    <section className="card" aria-label="Report">
      <p className="intro">A report gives the mean and the range of one column of numbers.</p>
      <FilePicker onPick={start} />
      {clipId && (
        <>
          <div className="row spread">
            <h2 ref={heading} tabIndex={-1}>
              {titleOf(state.meta)}
            </h2>
            <span role="status">{statusOf(state) || (isCutOff ? 'Offline' : 'Opening')}</span>
          </div>
          {isCutOff && !state.ended && (
            <p className="notice">
              {state.status === 'idle'
                ? 'This report is not stored in this browser. It will open when the server can be reached.'
                : 'The server cannot be reached. This report will continue when the connection is back.'}
            </p>
          )}
          {state.question && (
            <Question
              key={state.question.id}
              data={state.question.data}
              isSending={state.pending}
              onAnswer={(index) => focusAfter(() => answer(index))}
            />
          )}
          {state.answerError && <p role="alert">{state.answerError.message}</p>}
          {isRunning && (
            <div className="row end">
              {!state.question && (
                <label className="progress">
                  {state.upload ? 'Uploading' : (state.message ?? 'Waiting')}
                  <progress value={state.upload?.sent ?? state.progress} max={state.upload?.total ?? 100} />
                </label>
              )}
              <button onClick={() => focusAfter(cancel)}>Cancel</button>
            </div>
          )}
          {state.error && (
            <p role="alert">
              {state.error.message} {state.error.suggestion}
            </p>
          )}
          {/* The same file would be refused again. */}
          {state.canRetry && state.error?.reason !== 'UNREADABLE_FILE' && (
            <button onClick={() => focusAfter(retry)}>Try again</button>
          )}
          <Findings chunks={state.chunks} result={state.result} />
        </>
      )}
    </section>
  )
}
