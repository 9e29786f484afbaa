import { getToolName, isToolUIPart, type ChatAddToolApproveResponseFunction } from 'ai'
import type { ReactNode } from 'react'
import type { ChatMessage } from '../lib/tools'

interface Props {
  part: ChatMessage['parts'][number]
  onApproval: ChatAddToolApproveResponseFunction
}

export function Part({ part, onApproval }: Props): ReactNode {
  if (part.type === 'text' || part.type === 'reasoning') return <p className={part.type}>{part.text}</p>
  if (!isToolUIPart(part)) return null
  if (part.state === 'approval-requested') {
    return (
      <p className="tool">
        Run {getToolName(part)} with {JSON.stringify(part.input)}?{' '}
        <button onClick={() => onApproval({ id: part.approval.id, approved: true })}>Allow</button>{' '}
        <button onClick={() => onApproval({ id: part.approval.id, approved: false })}>Deny</button>
      </p>
    )
  }
  const outcome = part.state === 'output-denied' ? 'Denied.' : (part.output ?? part.errorText ?? '…')
  return (
    <p className="tool">
      {getToolName(part)}: {String(outcome)}
    </p>
  )
}
