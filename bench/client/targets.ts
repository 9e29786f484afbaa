import type { Sizes } from '../../scripts/lib/gzipped-sizes'
import { isOurs, labelOf, type ClientName } from './clients'
import type { Measured, Sample } from './results'

export interface Verdict {
  text: string
  shown: string
  isMet: boolean
}

/** `undefined` if something that it needs was not measured. */
export type Target = (measured: Measured, row: string) => Verdict | undefined

function ratio(
  text: string,
  above: number | undefined,
  below: number | undefined,
  isMet: (ratio: number) => boolean,
): Verdict | undefined {
  return above && below ? { text, shown: `${(above / below).toFixed(2)}×`, isMet: isMet(above / below) } : undefined
}

export function fasterThan(other: ClientName, times = 1): Target {
  const text = times === 1 ? `Ahead of ${labelOf(other)}` : `${times}× as fast as ${labelOf(other)}`
  return (rows, row) => ratio(text, rows[row]?.[other]?.cpuMs, rows[row]?.paperclip?.cpuMs, (ratio) => ratio >= times)
}

export function within(
  times: number,
  base: ClientName,
  client: ClientName = 'paperclip',
  metric: 'cpuMs' | 'wallMs' = 'cpuMs',
): Target {
  const text = `${labelOf(client)}: at most ${times}× the ${metric === 'wallMs' ? 'wall time' : 'cost'} of ${labelOf(base)}`
  return (rows, row) =>
    ratio(text, rows[row]?.[client]?.[metric], rows[row]?.[base]?.[metric], (ratio) => ratio <= times)
}

/** For a row with ten times the work of `smaller`. */
export function scalesFrom(smaller: string): Target {
  const text = 'At most 12× the cost of a tenth of the work'
  return (rows, row) =>
    ratio(text, rows[row]?.paperclip?.cpuMs, rows[smaller]?.paperclip?.cpuMs, (ratio) => ratio <= 12)
}

/** Every one of Paperclip's clients must stay under `limit`, in its first run too. */
function under(text: string, key: keyof Sample, limit: number, show: (value: number) => string): Target {
  return (rows, row) => {
    const [worst] = Object.entries(rows[row] ?? {})
      .filter(([name]) => isOurs(name))
      .map(([name, figures]) => ({ name, value: Math.max(figures[key] ?? 0, figures.first?.[key] ?? 0) }))
      .sort((a, b) => b.value - a.value)
    if (!worst?.value) return
    return { text, shown: `${show(worst.value)} (${labelOf(worst.name)})`, isMet: worst.value < limit }
  }
}

export const NO_LONG_TASK = under('No task of 50 ms', 'longestTaskMs', 50, (ms) => `${ms.toFixed(0)} ms`)
export const SMALL_MODULE = under(
  'Wasm memory under 16 MB',
  'wasmBytes',
  16e6,
  (bytes) => `${(bytes / 1e6).toFixed(1)} MB`,
)

/** Paperclip's sizes come first. */
export function sizeVerdicts(sizes: Record<string, Sizes>): Verdict[] {
  const { eager, total } = Object.values(sizes)[0]!
  const verdict = (text: string, bytes: number, kB: number): Verdict => ({
    text: `${kB} kB ${text}`,
    shown: `${(bytes / 1000).toFixed(1)} kB`,
    isMet: bytes <= kB * 1000,
  })
  return [verdict('with the page', eager, 15), verdict('in all', total, 135)]
}
