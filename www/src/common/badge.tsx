import type { ReactElement } from 'react'

const TONES: Record<string, 'good' | 'busy' | 'warn' | 'bad'> = {
  completed: 'good',
  done: 'good',
  live: 'good',
  ready: 'good',
  starting: 'busy',
  queued: 'busy',
  processing: 'busy',
  streaming: 'busy',
  connecting: 'busy',
  waiting: 'warn',
  reconnecting: 'warn',
  offline: 'warn',
  error: 'bad',
  failed: 'bad',
}

/** A clip's status, an agent's state or a connection's, as a coloured word. */
export function Badge({ label, value }: { label: string; value: string }): ReactElement {
  return (
    <span className="badge" role="status" aria-label={label} data-tone={TONES[value]}>
      {value}
    </span>
  )
}
