import { usePaperclipState } from 'paperclip-client/react'
import type { ReactElement } from 'react'
import { ANALYST, NOTIFIER, WATCHER } from '../../../examples/agents/contract'
import { Badge } from '../common/badge'
import { formatTime } from '../common/format'
import { EventLog } from './event-log'
import { Results } from './results'

export function AgentsPage(): ReactElement {
  const { connection } = usePaperclipState(WATCHER)
  return (
    <div className="agents">
      <section className="card help">
        <div className="job-title">
          <h1>Three processes, one channel</h1>
          <Badge label="Connection" value={connection} />
        </div>
        <p>
          Start the demo with <code>npm run example:agents</code>, and copy a text file into{' '}
          <code>examples/agents/inbox</code>. Then kill the analyst’s process and copy in some more. They wait, and are
          analyzed once it is back.
        </p>
      </section>
      <ol className="pipeline">
        <Agent id={WATCHER} job="Sees a document land in the folder." />
        <Agent id={ANALYST} job="Analyzes it and publishes the result." />
        <Agent id={NOTIFIER} job="Posts the news to a webhook." />
      </ol>
      <div className="feeds">
        <Results />
        <EventLog />
      </div>
    </div>
  )
}

function Agent({ id, job }: { id: string; job: string }): ReactElement {
  const { state, lastChanged, error, left, connection } = usePaperclipState(id)
  const reported = left ? 'stopped' : state
  const unheard = connection === 'live' ? 'Not heard from yet' : 'Not known without a connection'
  return (
    <li className="card agent" data-state={state}>
      <div className="job-title">
        <h2>{id}</h2>
        <Badge label={id} value={lastChanged ? reported : 'unknown'} />
      </div>
      <p>{job}</p>
      <p className="hint">
        {lastChanged ? `Since ${formatTime(lastChanged)}` : unheard}
        {error && ` · ${error}`}
      </p>
    </li>
  )
}
