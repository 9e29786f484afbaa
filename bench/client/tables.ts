// Results as Markdown tables, which read well in a terminal too.
import type { Sizes } from '../../scripts/lib/gzipped-sizes'
import { isOurs, labelOf } from './clients'
import type { Figures, Measured } from './results'
import type { Row } from './rows'

/** The first line is the head. A column with nothing in it is left out. */
export function markdownTable([head = [], ...body]: string[][]): string {
  const columns = [...head.keys()].filter((column) => body.some((cells) => cells[column]))
  const widths = head.map((title, column) => Math.max(3, title.length, ...body.map((cells) => cells[column]!.length)))
  const line = (cells: string[]): string => `| ${columns.map((at) => cells[at]!.padEnd(widths[at]!)).join(' | ')} |`
  return [head, widths.map((width) => '-'.repeat(width)), ...body].map(line).join('\n')
}

export function figure(value: number | undefined): string {
  if (value === undefined) return ''
  return value < 99.95 ? value.toFixed(1) : Math.round(value).toLocaleString('en')
}

const megabytes = (bytes: number | undefined): string => (bytes ? figure(Math.max(0, bytes) / 1e6) : '')

/** All figures of one row. The ratio is of CPU time, or without that of wall time, over Paperclip's. */
export function rowTable({ count }: Row, measured: Measured[string]): string {
  const clients = Object.entries(measured)
  const cost = ({ cpuMs, wallMs }: Figures): number => cpuMs ?? wallMs
  const ours = clients.find(([name]) => isOurs(name))?.[1]
  const columns: Record<string, (figures: Figures) => string> = {
    'CPU ms': ({ cpuMs }) => figure(cpuMs),
    'Wall ms': ({ wallMs }) => figure(wallMs),
    Ratio: (figures) => (ours ? (cost(figures) / cost(ours)).toFixed(2) : ''),
    'Since navigation': ({ visitMs }) => figure(visitMs),
    'Per second': ({ wallMs }) => figure(count && (count * 1000) / wallMs),
    'Longest task ms': ({ longestTaskMs }) => figure(longestTaskMs),
    'Wire kB': ({ wireBytes }) => figure(wireBytes && wireBytes / 1000),
    'Heap MB': ({ heapBytes }) => megabytes(heapBytes),
    'Wasm MB': ({ wasmBytes }) => megabytes(wasmBytes),
    Runs: ({ runs }) => String(runs),
  }
  const lines = clients.map(([name, figures]) => [
    labelOf(name),
    ...Object.values(columns).map((cell) => cell(figures)),
  ])
  return markdownTable([['Client', ...Object.keys(columns)], ...lines])
}

export function sizesTable(sizes: Record<string, Sizes>): string {
  const lines = Object.entries(sizes).map(([label, { eager, total }]) => [
    label,
    figure(eager / 1000),
    figure(total / 1000),
  ])
  return markdownTable([['Library', 'With the page, kB', 'In all, kB'], ...lines])
}
