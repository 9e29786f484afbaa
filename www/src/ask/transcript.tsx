import type { UIMessage } from 'ai'
import type { ReactElement, ReactNode } from 'react'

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
              <Part key={index} part={part} />
            ))}
          </div>
        ))}
        {children}
      </div>
    </div>
  )
}

function Part({ part }: { part: UIMessage['parts'][number] }): ReactElement | null {
  if (part.type !== 'text' && part.type !== 'reasoning') return null
  const prose = (
    <p className="prose" dir="auto">
      {part.text}
    </p>
  )
  if (part.type === 'text') return prose
  return (
    <details className="reasoning" open>
      <summary>Reasoning</summary>
      {prose}
    </details>
  )
}
