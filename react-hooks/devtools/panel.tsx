import { useState, type ReactElement } from 'react'
import { useClientState } from '../use-client-state'
import { usePaperclip } from '../use-paperclip'
import { StreamTable } from './stream-table'
import { styles } from './styles'
import { useInspection } from './use-inspection'

export interface PaperclipDevtoolsProps {
  /** Starts with the panel open. Default: just its button. */
  initialOpen?: boolean
}

const megabytes = (bytes: number): string => `${(bytes / 1e6).toFixed(2)} MB`

export function Panel({ initialOpen = false }: PaperclipDevtoolsProps): ReactElement {
  const client = usePaperclip()
  const [open, setOpen] = useState(initialOpen)
  const { inspection, error } = useInspection(client, open)
  const { disconnected: cut } = useClientState()

  function toggleConnection(): void {
    if (cut) client.reconnect()
    else client.disconnect()
  }

  return (
    <aside aria-label="Paperclip devtools" style={styles.panel}>
      {open && error && <p role="alert">{error}</p>}
      {open && inspection && <StreamTable streams={inspection.streams} />}
      <div style={styles.bar}>
        {open && inspection && (
          <span style={styles.usage}>
            Cache: {inspection.cache.status}, {megabytes(inspection.cache.bytes)} · WebAssembly memory:{' '}
            {megabytes(inspection.wasmBytes)}
          </span>
        )}
        {(open || cut) && (
          <button type="button" style={styles.button} onClick={toggleConnection}>
            {cut ? 'Reconnect' : 'Cut the connection'}
          </button>
        )}
        <button type="button" style={styles.button} aria-expanded={open} onClick={() => setOpen(!open)}>
          Paperclip
        </button>
      </div>
    </aside>
  )
}
