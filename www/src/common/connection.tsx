import { useClientState, usePaperclip } from 'paperclip-client/react'
import type { ReactElement } from 'react'

export function ConnectionSwitch(): ReactElement {
  const client = usePaperclip()
  const { disconnected: cut } = useClientState()

  function toggle(): void {
    if (cut) client.reconnect()
    else client.disconnect()
  }

  return (
    <label className="switch cut">
      Cut the connection
      <input type="checkbox" role="switch" checked={cut} onChange={toggle} />
    </label>
  )
}
