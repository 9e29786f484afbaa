import type { ReactElement } from 'react'
import { formatCount } from '../common/format'
import type { TermCount } from '../../contract'

export function TermTable({ rows }: { rows: TermCount[] }): ReactElement {
  const highest = rows[0]?.count ?? 1
  return (
    <section className="card terms">
      <h2 id="terms-title">Most frequent terms</h2>
      <div className="scroller" role="group" aria-labelledby="terms-title" tabIndex={0}>
        <table>
          <thead className="visually-hidden">
            <tr>
              <th scope="col">Term</th>
              <th scope="col">Count</th>
            </tr>
          </thead>
          <tbody>
            {rows.map(({ term, count }) => (
              <tr key={term}>
                <th scope="row" style={{ backgroundSize: `${(100 * count) / highest}% 100%` }}>
                  <bdi>{term}</bdi>
                </th>
                <td>{formatCount(count)}</td>
              </tr>
            ))}
          </tbody>
        </table>
      </div>
    </section>
  )
}
