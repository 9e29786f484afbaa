import type { ReactNode, SubmitEvent } from 'react'
import { questionSchema } from '../lib/schemas'

interface Props {
  data: unknown
  isSending: boolean
  onAnswer(index: number): void
}

export function Question({ data, isSending, onAnswer }: Props): ReactNode {
  const { text, options } = questionSchema.parse(data)

  function submit(event: SubmitEvent<HTMLFormElement>): void {
    event.preventDefault()
    onAnswer(Number(new FormData(event.currentTarget).get('option')))
  }

  return (
    <form onSubmit={submit}>
      <fieldset className="question" disabled={isSending}>
        <legend>{text}</legend>
        {options.map((option, index) => (
          <label key={index}>
            <input type="radio" name="option" value={index} required /> {option}
          </label>
        ))}
        <button className="primary">{isSending ? 'Sending your answer' : 'Continue'}</button>
      </fieldset>
    </form>
  )
}
