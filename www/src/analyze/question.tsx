import type { ClipState } from 'paperclip-client'
import type { ReactElement } from 'react'
import type { TermQuestion } from '../../contract'
import { Button } from '../common/button'
import { Notice } from '../common/notice'

interface Props {
  state: ClipState
  onAnswer: (term: string | null) => void
}

export function Question({ state, onAnswer }: Props): ReactElement | null {
  if (!state.question) return state.answerError && <Notice tone="warn" problem={state.answerError} />
  const { text, terms } = state.question.data as TermQuestion
  return (
    <section className="card question" aria-labelledby="question-text">
      <h2 id="question-text">{text}</h2>
      <fieldset disabled={state.pending} aria-labelledby="question-text">
        {terms.map((term) => (
          <Button key={term} className="button primary" dir="auto" onClick={() => onAnswer(term)}>
            {term}
          </Button>
        ))}
        <Button onClick={() => onAnswer(null)}>None, just finish</Button>
      </fieldset>
      <p className="hint" role="status">
        {state.pending
          ? 'Your answer is kept on this device until the server has it.'
          : 'The job waits for a week. Answer here or in another browser.'}
      </p>
    </section>
  )
}
