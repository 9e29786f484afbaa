import { parseArgs } from 'node:util'
import { fail } from '../../scripts/lib/run'
import { BROWSERS, type BrowserName } from './browser'
import { CLIENTS } from './clients'
import type { Settings } from './measure'
import { GROUPS, ROWS, type Row } from './rows'

const idsOf = (rows: Row[]): string[] => rows.map(({ id }) => id)
const groups: Record<string, Row[] | undefined> = GROUPS

const USAGE = `npm run bench -- [options]
  --rows a,b      rows or whole groups, and "size":
${Object.entries(GROUPS)
  .map(([group, rows]) => `                    ${group}: ${idsOf(rows).join(' ')}`)
  .join('\n')}
  --clients a,b   ${Object.keys(CLIENTS).join(' ')}
  --browser NAME  run the rows in ${BROWSERS.join(' or ')}
  --runs N        runs of each client, each in a new page (default: 5, or 3 of a slow one)
  --profile       save a CPU profile of each client, and print its top functions
  --update        keep the last results of the rows that are not run
  --no-trace      do not look for the longest task
  --no-build      use pkg/, dist/ and the server as they are`

export interface Options {
  rows: Row[]
  withSizes: boolean
  build: boolean
  update: boolean
  settings: Settings
}

export function readOptions(): Options {
  const values = parse()
  if (values.help) {
    console.log(USAGE)
    process.exit()
  }
  if (values.runs !== undefined && !/^[1-9]\d*$/.test(values.runs)) fail('--runs takes a whole number above 0.')
  const names = chosen(values.rows, [...Object.keys(GROUPS), ...idsOf(ROWS), 'size'])
  const ids = names.flatMap((name) => (groups[name] ? idsOf(groups[name]) : name))
  const clients = chosen(values.clients, Object.keys(CLIENTS))
  const [browser] = values.browser === undefined ? [] : (chosen(values.browser, [...BROWSERS]) as BrowserName[])
  const rows = ROWS.filter(({ id }) => ids.includes(id))
    .map((row) => ({
      ...row,
      browser: browser ?? row.browser,
      clients: row.clients.filter((name) => clients.includes(name)),
    }))
    .filter((row) => row.clients.length)
  if (rows.some((row) => row.isSlow && (row.browser ?? 'chromium') !== 'chromium'))
    fail('Only Chromium can be slowed down.')
  const withSizes = ids.includes('size')
  if (!rows.length && !withSizes) fail('None of those clients runs those rows.')
  const settings = { runs: Number(values.runs) || undefined, profile: values.profile, trace: !values['no-trace'] }
  return { rows, withSizes, build: !values['no-build'], update: values.update, settings }
}

function parse() {
  const text = { type: 'string' } as const
  const flag = { type: 'boolean', default: false } as const
  const flags = { profile: flag, update: flag, 'no-trace': flag, 'no-build': flag, help: flag }
  try {
    return parseArgs({ options: { rows: text, clients: text, browser: text, runs: text, ...flags } }).values
  } catch (error) {
    return fail(`${(error as Error).message}\n${USAGE}`)
  }
}

function chosen(list: string | undefined, known: string[]): string[] {
  const names = list?.split(',').map((name) => name.trim()) ?? known
  const unknown = names.find((name) => !known.includes(name))
  return unknown === undefined ? names : fail(`There is no "${unknown}".\n${USAGE}`)
}
