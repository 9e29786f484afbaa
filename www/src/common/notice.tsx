import type { ReactElement, ReactNode } from 'react'

/** A `PaperclipError` is one, and so is anything else that says what is wrong and what to do about it. */
export interface Problem {
  message: string
  suggestion?: string
}

interface Props {
  problem: Problem
  tone?: 'bad' | 'warn' | 'plain'
  /** A button that helps. */
  children?: ReactNode
}

export function Notice({ problem: { message, suggestion }, tone = 'bad', children }: Props): ReactElement {
  return (
    <div className="notice" data-tone={tone}>
      {/* Two paragraphs, since a message that a worker wrote may end without a full stop. */}
      <div role={tone === 'bad' ? 'alert' : 'status'}>
        <p>{message}</p>
        {suggestion && <p>{suggestion}</p>}
      </div>
      {children}
    </div>
  )
}
