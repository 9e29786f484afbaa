import { lastAssistantMessageIsCompleteWithToolCalls } from 'ai'
import { usePaperclipChat } from 'paperclip-client/ai-sdk'
import { PaperclipProvider, usePaperclip } from 'paperclip-client/react'
import { StrictMode, useLayoutEffect } from 'react'
import { createRoot } from 'react-dom/client'

const id = new URLSearchParams(location.search).get('id')

/** The callbacks that this tab has run, across its reloads. */
window.calls = () => JSON.parse(sessionStorage.calls ?? '[]')
const record = (call) => (sessionStorage.calls = JSON.stringify([...window.calls(), call]))

function Chat() {
  const client = usePaperclip()
  const chat = usePaperclipChat({
    id,
    model: 'chat',
    sendAutomaticallyWhen: lastAssistantMessageIsCompleteWithToolCalls,
    onToolCall({ toolCall: { toolName, toolCallId } }) {
      record(toolName)
      void chat.addToolOutput({ tool: toolName, toolCallId, output: 'Lisbon' })
    },
    onData: ({ type }) => record(type),
    onFinish: ({ isAbort }) => record(isAbort ? 'stopped' : 'finished'),
  })
  useLayoutEffect(() => void Object.assign(window, { chat, client, app: { client } }))
  return chat.messages.map(({ id, parts }) => <p key={id}>{parts.map((part) => part.text ?? part.output).join('')}</p>)
}

const root = createRoot(document.getElementById('root'))
window.showChat = (isShown, scope = 'ana') =>
  root.render(
    <StrictMode>
      <PaperclipProvider scope={scope}>{isShown && <Chat />}</PaperclipProvider>
    </StrictMode>,
  )
window.showChat(true)
