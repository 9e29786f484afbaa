'use client'

import { lastAssistantMessageIsCompleteWithApprovalResponses, lastAssistantMessageIsCompleteWithToolCalls } from 'ai'
import { usePaperclipChat } from 'paperclip-client/ai-sdk'
import { usePaperclip } from 'paperclip-client/react'
import type { ReactNode } from 'react'
import { signOut } from '../app/actions'
import type { ChatMessage } from '../lib/tools'
import { Part } from './Part'

export function Chat({ id, user }: { id: string; user: string }): ReactNode {
  const client = usePaperclip()
  const chat = usePaperclipChat<ChatMessage>({
    model: 'chat',
    id,
    onToolCall({ toolCall: { toolName, toolCallId } }) {
      if (toolName !== 'getTimeZone') return
      void chat.addToolOutput({ tool: toolName, toolCallId, output: Intl.DateTimeFormat().resolvedOptions().timeZone })
    },
    sendAutomaticallyWhen: (chat) =>
      lastAssistantMessageIsCompleteWithToolCalls(chat) || lastAssistantMessageIsCompleteWithApprovalResponses(chat),
  })
  const isBusy = chat.status === 'submitted' || chat.status === 'streaming'

  async function leave(): Promise<void> {
    await client.clear()
    await signOut()
  }

  return (
    <>
      <header>
        <a href="/">New chat</a>
        <span>{user}</span>
        <button onClick={leave}>Sign out</button>
      </header>
      <main aria-busy={isBusy}>
        {chat.messages.map(({ id, role, parts }) => (
          <article key={id} className={role}>
            {parts.map((part, place) => (
              <Part key={place} part={part} onApproval={chat.addToolApprovalResponse} />
            ))}
          </article>
        ))}
        {chat.error && <p role="alert">{chat.error.message}</p>}
      </main>
      <form action={(form) => void chat.sendMessage({ text: String(form.get('text')) })}>
        <input name="text" aria-label="Message" placeholder="Message" autoComplete="off" required />
        <button disabled={isBusy}>Send</button>
        <button
          type="button"
          disabled={!chat.messages.length}
          onClick={() => (isBusy ? chat.stop() : chat.regenerate())}
        >
          {isBusy ? 'Stop' : 'Regenerate'}
        </button>
      </form>
    </>
  )
}
