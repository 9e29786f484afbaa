import type { UIMessage } from 'ai'
import type { ReactElement, ReactNode } from 'react'
import { Markdown } from './markdown'

interface Props {
  messages: UIMessage[]
  /** Whether the last message is still being written. */
  isGrowing: boolean
  /** What follows the messages. */
  children: ReactNode
}

export function Transcript({ messages, isGrowing, children }: Props): ReactElement {
  return (
    <div className="transcript" role="log" aria-label="Messages" aria-busy={isGrowing} tabIndex={0}>
      <div>
        {messages.map(({ id, role, parts }) => (
          <div key={id} className="message" data-role={role}>
            {parts.map((part, index) => (
              <Part key={index} part={part} isUsers={role === 'user'} />
            ))}
          </div>
        ))}
        {children}
      </div>
    </div>
  )
}

function Part({ part, isUsers }: { part: UIMessage['parts'][number]; isUsers: boolean }): ReactElement | null {
  if (part.type === 'reasoning') {
    return (
      <details className="reasoning" open>
        <summary>Reasoning</summary>
        <Markdown text={part.text} />
      </details>
    )
  }
  if (part.type !== 'text') return null
  if (!isUsers) return <Markdown text={part.text} />
  return (
    <p className="prose" dir="auto">
      {part.text}
    </p>
  )
}
