import type { TraceStep } from 'paperclip-client'
import { usePaperclipStream } from 'paperclip-client/react'
import type { ReactElement } from 'react'
import { NEWS_SESSION, WAITING_STEP, type News } from '../../../examples/agents/contract'
import { isCutOff } from '../common/connection'
import { formatDuration, formatWords } from '../common/format'
import { hrefOf } from '../route'

function describeStep({ service, duration_ms = 0 }: TraceStep): string {
  return `${service === WAITING_STEP ? 'waited' : service} ${formatDuration(duration_ms)}`
}

export function Results(): ReactElement {
  const { envelopes, connection } = usePaperclipStream(NEWS_SESSION)
  const isEmpty = envelopes.every(({ payload }) => payload.type === 'session_state')
  return (
    <section className="card feed">
      <h2 id="results-title">Results</h2>
      {/* An empty session means that there is nothing only once the server has been asked. */}
      {isEmpty && connection === 'live' && <p className="hint">No document has been analyzed yet.</p>}
      {isEmpty && isCutOff(connection) && <p className="hint">The results need a connection to load.</p>}
      <ul aria-labelledby="results-title">
        {[...envelopes].reverse().map(({ seq, payload, trace }) => {
          const outcome = payload as News
          if (outcome.type === 'session_state') return null
          return (
            <li className="result" key={seq}>
              {outcome.type === 'error_report' ? (
                <>
                  <strong dir="auto">{outcome.name}</strong>
                  <p className="refused">{outcome.message}</p>
                </>
              ) : (
                <>
                  <a href={hrefOf('analyze', outcome.data.clip_id)} dir="auto">
                    {outcome.data.name}
                  </a>
                  <p>
                    {formatWords(outcome.data.words)} · {outcome.data.terms.join(', ')}
                  </p>
                </>
              )}
              <small>{trace?.map(describeStep).join(' → ')}</small>
            </li>
          )
        })}
      </ul>
    </section>
  )
}
