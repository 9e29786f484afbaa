import { useClientState, usePaperclip } from 'paperclip-client/react'
import type { ReactElement } from 'react'
import { Switch } from '../common/switch'
import { hrefOf, type Page } from '../route'
import { Brand } from './brand'
import { RestartSwitch } from './restart-switch'

const TABS: [Page, string][] = [
  ['analyze', 'Analyze'],
  ['ask', 'Ask a model'],
  ['agents', 'Agents'],
]

export function Masthead({ page }: { page: Page }): ReactElement {
  const client = usePaperclip()
  const { disconnected } = useClientState()
  return (
    <header className="masthead">
      <Brand />
      <nav aria-label="Demos">
        {TABS.map(([tab, label]) => (
          <a key={tab} href={hrefOf(tab)} aria-current={tab === page ? 'page' : undefined}>
            {label}
          </a>
        ))}
      </nav>
      <div className="faults" role="group" aria-label="Break something">
        <Switch
          label="Cut the connection"
          checked={disconnected}
          onChange={(cut) => (cut ? client.disconnect() : client.reconnect())}
        />
        <RestartSwitch />
      </div>
    </header>
  )
}
