import type { FormEvent, KeyboardEvent, ReactElement, Ref } from 'react'
import { useStored } from '../common/use-stored'

interface Props {
  chatId: string
  promptRef: Ref<HTMLTextAreaElement>
  modelName: string
  onModelName: (name: string) => void
  /** A chat takes one question at a time. The next can be typed meanwhile. */
  canSend: boolean
  onSend: (text: string) => void
}

function submitOnEnter(event: KeyboardEvent<HTMLTextAreaElement>): void {
  if (event.key !== 'Enter' || event.shiftKey || event.nativeEvent.isComposing) return
  event.preventDefault()
  event.currentTarget.form?.requestSubmit()
}

export function Composer({ chatId, promptRef, modelName, onModelName, canSend, onSend }: Props): ReactElement {
  const [draft, setDraft] = useStored('sessionStorage', `demo draft ${chatId}`)

  function send(event: FormEvent): void {
    event.preventDefault()
    if (!canSend || !draft.trim()) return
    onSend(draft.trim())
    setDraft('')
  }

  return (
    <form className="composer" onSubmit={send}>
      <textarea
        ref={promptRef}
        aria-label="Message"
        rows={2}
        dir="auto"
        placeholder="Write a message"
        value={draft}
        onChange={(event) => setDraft(event.target.value)}
        onKeyDown={submitOnEnter}
      />
      <div className="field-row">
        <label>
          Model
          <input
            required
            pattern=".*\S.*"
            autoCapitalize="none"
            spellCheck={false}
            placeholder="e.g. llama3.2"
            value={modelName}
            onChange={(event) => onModelName(event.target.value)}
          />
        </label>
        <button className="button primary" aria-disabled={!canSend}>
          Send
        </button>
      </div>
    </form>
  )
}
