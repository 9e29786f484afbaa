import { useEffect, useState, type ReactElement } from 'react'
import { callBackend } from '../backend-calls'
import { Switch } from '../common/switch'

const NEWS_MS = 6000

/** Kills the Paperclip server, and switches itself off when the next one is running. */
export function RestartSwitch(): ReactElement {
  const [restarting, setRestarting] = useState(false)
  const [outcome, setOutcome] = useState('')

  useEffect(() => {
    const timer = setTimeout(() => setOutcome(''), NEWS_MS)
    return () => clearTimeout(timer)
  }, [outcome])

  async function restart(): Promise<void> {
    if (restarting) return
    setRestarting(true)
    try {
      const { pid } = await callBackend('restart')
      setOutcome(`The server is back, as process ${pid}.`)
    } catch {
      setOutcome('The server could not be restarted. Check that the demo is running and that you are online.')
    }
    setRestarting(false)
  }

  return (
    <>
      <Switch label="Restart the server" checked={restarting} onChange={() => void restart()} />
      <p className="toast" role="status">
        {restarting ? 'Killing the server without warning, and starting a new one…' : outcome}
      </p>
    </>
  )
}
