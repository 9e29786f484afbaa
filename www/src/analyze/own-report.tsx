import type { ClipState } from 'paperclip-client'
import { useRef, type ReactElement } from 'react'
import { UNREADABLE } from '../../contract'
import { Button } from '../common/button'
import { isRunning } from '../report/items'
import { JobHeader } from '../report/job-header'
import { Report } from '../report/report'
import { Question } from './question'
import { ShareButton } from './share-button'

interface Props {
  state: ClipState
  onCancel: () => void
  onAnswer: (term: string | null) => void
  onChooseAnother: () => void
}

/** A report with the controls that only its owner has. */
export function OwnReport({ state, onCancel, onAnswer, onChooseAnother }: Props): ReactElement {
  const heading = useRef<HTMLHeadingElement>(null)

  /** These buttons go away once they are pressed, and the keyboard's place would go with them. */
  function act(action: () => void): void {
    action()
    heading.current?.focus({ preventScroll: true })
  }

  const isOnServer = !['idle', 'starting', 'error'].includes(state.status)
  const actions = (
    <>
      {(isRunning(state) || state.retryAt !== null) && <Button onClick={() => act(onCancel)}>Cancel</Button>}
      {state.clipId && isOnServer && <ShareButton clipId={state.clipId} />}
    </>
  )
  const remedy =
    state.error?.reason === UNREADABLE ? (
      <Button onClick={onChooseAnother}>Choose another document</Button>
    ) : (
      state.canRetry && <Button onClick={() => act(state.retry)}>Retry</Button>
    )

  return (
    <Report state={state}>
      <JobHeader state={state} headingRef={heading} actions={actions} remedy={remedy} />
      <Question state={state} onAnswer={(term) => act(() => onAnswer(term))} />
    </Report>
  )
}
