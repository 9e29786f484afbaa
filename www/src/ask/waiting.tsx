import type { UIMessage } from 'ai'
import { useEffect, useState, type ReactElement } from 'react'
import { formatDuration } from '../common/format'

const NOTABLE_SILENCE_MS = 5000

/** How long the model has written nothing, counted from when `written` last changed. */
function useSilence(written: number): number {
  const [silence, setSilence] = useState({ written, ms: 0 })
  useEffect(() => {
    const since = Date.now()
    const timer = setInterval(() => setSilence({ written, ms: Date.now() - since }), 1000)
    return () => clearInterval(timer)
  }, [written])
  return silence.written === written ? silence.ms : 0
}

interface Props {
  latest: UIMessage | undefined
  isCutOff: boolean
}

/** Says what the chat is waiting for. */
export function Waiting({ latest, isCutOff }: Props): ReactElement {
  if (isCutOff) return <p role="status">No connection. Nothing is lost, and this page will catch up.</p>
  const parts = latest?.role === 'assistant' ? latest.parts : []
  return <WaitingForModel written={parts.reduce((sum, part) => sum + ('text' in part ? part.text.length : 0), 0)} />
}

function WaitingForModel({ written }: { written: number }): ReactElement {
  const silenceMs = useSilence(written)
  if (silenceMs < NOTABLE_SILENCE_MS) return <p>{written > 0 ? 'The model is answering…' : 'Waiting for the model…'}</p>
  return <p>The model has sent nothing for {formatDuration(silenceMs)}. It may be loading or thinking.</p>
}
