import type { ReactNode } from 'react'
import type { Slice } from '../lib/schemas'

const HEADINGS = ['Lines', 'Lowest', 'Mean', 'Highest']

export function Table({ slices, format }: { slices: Slice[]; format(value: number): string }): ReactNode {
  const rows = slices.map(({ lines, min, mean, max }) => [lines, ...[min, mean, max].map(format)])
  // On a narrow screen, the style sheet stacks the cells of a row that has long numbers.
  const hasLongNumbers = rows.some(([, ...numbers]) => numbers.some((number) => number.length > 8))
  return (
    <div className={hasLongNumbers ? 'figures long' : 'figures'}>
      <table>
        <thead>
          <tr>
            {HEADINGS.map((heading) => (
              <th key={heading}>{heading}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((cells) => (
            <tr key={cells[0]}>
              {cells.map((cell, index) => (
                <td key={index} data-heading={HEADINGS[index]}>
                  {cell}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  )
}
