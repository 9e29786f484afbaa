// Turns the last results into docs/performance.svg, and the marked parts of docs/performance.md.
import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { root } from '../../scripts/lib/paths'
import { fail } from '../../scripts/lib/run'
import { chart } from './chart'
import { docsTables, DOCUMENTED } from './docs-tables'
import { loadResults } from './results'
import { GROUPS } from './rows'
import { sizesTable } from './tables'

const BUSY_LOAD = 2

const { date, machine, load, versions, rows, sizes } = loadResults()
const missing = DOCUMENTED.filter(({ id, clients }) => clients.some((name) => !rows[id]?.[name])).map(({ id }) => id)
if (!sizes) missing.push('size')
if (!sizes || missing.length)
  fail(`The results are incomplete. Run: npm run bench -- --update --rows ${missing.join()}`)

const software = `Chromium ${versions.chromium}, Firefox ${versions.firefox}, WebKitGTK and AI SDK ${versions.ai}`
const warning = load > BUSY_LOAD ? ' **The machine was busy: wall times and rates are not representative.**' : ''
const parts: Record<string, string> = {
  ...docsTables(rows),
  size: sizesTable(sizes),
  machine: `The machine had ${machine}, with ${software}, on ${date}.${warning}`,
}

const page = join(root, 'docs/performance.md')
let text = readFileSync(page, 'utf8')
for (const [name, part] of Object.entries(parts)) {
  const marked = new RegExp(`<!-- bench:${name} -->[^]*?<!-- /bench -->`)
  if (!marked.test(text)) fail(`${page} has no <!-- bench:${name} --> … <!-- /bench -->.`)
  text = text.replace(marked, () => `<!-- bench:${name} -->\n\n${part}\n\n<!-- /bench -->`)
}
writeFileSync(page, text)
writeFileSync(join(root, 'docs/performance.svg'), chart(GROUPS.main, rows))
