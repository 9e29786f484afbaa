// What a benchmark run writes, as JSON.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import type { Sizes } from '../../scripts/lib/gzipped-sizes'
import { root } from '../../scripts/lib/paths'
import type { Times } from './page/job'

export interface Sample extends Times {
  /** Main-thread CPU time, and in Node that of all threads. */
  cpuMs?: number
  longestTaskMs?: number
  /** How much more the JavaScript heap and its buffers hold with the result on the page. */
  heapBytes?: number
  wasmBytes?: number
  /** What the page was sent during the run, HTTP's own bytes too. */
  wireBytes?: number
}

export interface Figures extends Sample {
  runs: number
}

/** Medians, by row and then by client. */
export type Measured = Record<string, Record<string, Figures>>

export interface Results {
  version: 2
  date: string
  machine: string
  /** The load average when the run began. */
  load: number
  /** Of browsers and libraries. */
  versions: Record<string, string>
  rows: Measured
  sizes?: Record<string, Sizes>
}

export const OUTPUT_FOLDER = join(root, 'target/bench')
export const RESULTS_FILE = join(OUTPUT_FOLDER, 'results.json')

export function saveOutput(path: string, value: unknown): void {
  mkdirSync(OUTPUT_FOLDER, { recursive: true })
  writeFileSync(path, JSON.stringify(value, null, 1))
}

export function loadResults(): Results {
  const results = JSON.parse(readFileSync(RESULTS_FILE, 'utf8')) as Results
  if (results.version !== 2) throw new Error(`${RESULTS_FILE} is of another version. Run \`npm run bench\` again.`)
  return results
}

function median(values: number[]): number {
  const sorted = values.toSorted((a, b) => a - b)
  const middle = (sorted.length - 1) / 2
  return (sorted[Math.floor(middle)]! + sorted[Math.ceil(middle)]!) / 2
}

export function summarise(samples: Sample[]): Figures {
  const figures: Figures = { wallMs: 0, runs: samples.length }
  for (const key of Object.keys(samples[0]!) as (keyof Sample)[])
    if (samples[0]![key] !== undefined) figures[key] = median(samples.map((each) => each[key]!))
  return figures
}
