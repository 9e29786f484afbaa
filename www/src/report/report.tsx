import type { ClipState } from 'paperclip-client'
import type { ReactElement, ReactNode } from 'react'
import type { Quotes, Totals } from '../../contract'
import { formatBytes, formatCount } from '../common/format'
import { DownloadLink } from './download-link'
import { isRunning, itemOf } from './items'
import { TermChart } from './term-chart'
import { TermTable } from './term-table'

/** A report's content, below the header and controls that `children` gives it. */
export function Report({ state, children }: { state: ClipState; children: ReactNode }): ReactElement {
  const table = itemOf(state, 'table')
  const chart = itemOf(state, 'chart')
  const quotes = itemOf(state, 'quotes')
  const file = itemOf(state, 'file')
  // The agents run the analyzer itself, which has its totals only in its result.
  const totals = itemOf(state, 'totals') ?? (state.result as Totals | null)
  return (
    <article className="report">
      {children}
      {quotes && <QuoteList quotes={quotes} />}
      {state.text && (
        <section className="card">
          <h2>Summary</h2>
          <p className="prose" dir="auto" data-growing={isRunning(state) && !table && !totals}>
            {state.text}
          </p>
        </section>
      )}
      <div className="figures">
        {table && <TermTable rows={table} />}
        {chart && <TermChart points={chart} />}
      </div>
      {totals && (
        <footer className="totals card">
          <TotalsList totals={totals} />
          {file && <DownloadLink file={file} />}
        </footer>
      )}
    </article>
  )
}

function QuoteList({ quotes: { term, sentences } }: { quotes: Quotes }): ReactElement {
  return (
    <section className="card quotes">
      <h2>
        Where “<bdi>{term}</bdi>” first comes up
      </h2>
      {sentences.map((sentence, index) => (
        <blockquote key={index} dir="auto">
          {sentence}
        </blockquote>
      ))}
    </section>
  )
}

function TotalsList({ totals }: { totals: Totals }): ReactElement {
  const figures = {
    Words: formatCount(totals.words),
    Distinct: formatCount(totals.unique_words),
    Sentences: formatCount(totals.sentences),
    Text: formatBytes(totals.bytes),
  }
  return (
    <dl>
      {Object.entries(figures).map(([label, figure]) => (
        <div key={label}>
          <dt>{label}</dt>
          <dd>{figure}</dd>
        </div>
      ))}
    </dl>
  )
}
