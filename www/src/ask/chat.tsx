import { usePaperclipChat } from 'paperclip-client/ai-sdk'
import { useRef, type ReactElement } from 'react'
import { CHAT_MODEL } from '../../contract'
import { Button } from '../common/button'
import { isCutOff } from '../common/connection'
import { Notice } from '../common/notice'
import { useStored } from '../common/use-stored'
import { Composer } from './composer'
import { Transcript } from './transcript'
import { Waiting } from './waiting'

export function Chat({ id }: { id: string }): ReactElement {
  const [modelName, setModelName] = useStored('localStorage', 'demo model')
  const prompt = useRef<HTMLTextAreaElement>(null)
  const { messages, sendMessage, regenerate, stop, status, error, connection, restoring } = usePaperclipChat({
    id,
    model: CHAT_MODEL,
    tags: [CHAT_MODEL],
  })
  const isAnswering = status === 'submitted' || status === 'streaming'
  const options = { body: { modelName: modelName.trim() } }

  /** These buttons go away once they are pressed, and the keyboard's place would go with them. */
  function act(action: () => Promise<void>): void {
    void action()
    prompt.current?.focus()
  }

  function retry(): void {
    // The question may have been asked in another browser, and this one has no model's name yet.
    if (prompt.current?.form?.reportValidity()) act(() => regenerate(options))
  }

  return (
    <section className="chat card" aria-label="Chat">
      <Transcript messages={messages} isGrowing={status === 'streaming'}>
        {messages.length === 0 && !restoring && (
          <div className="chat-welcome">
            <h1>Ask something long.</h1>
            <p>Then reload the page, cut the connection or restart the server while the model answers.</p>
          </div>
        )}
        {error && (
          <Notice problem={error}>
            <Button onClick={retry}>Retry</Button>
          </Notice>
        )}
      </Transcript>
      {isAnswering && (
        <div className="answering">
          <Waiting latest={messages.at(-1)} isCutOff={isCutOff(connection)} />
          <Button onClick={() => act(stop)}>Stop</Button>
        </div>
      )}
      <Composer
        chatId={id}
        promptRef={prompt}
        modelName={modelName}
        onModelName={setModelName}
        canSend={!isAnswering && !restoring}
        onSend={(text) => void sendMessage({ text }, options)}
      />
    </section>
  )
}
