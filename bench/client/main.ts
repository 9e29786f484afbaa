// `npm run bench`: the client beside its peers. docs/performance.md has the method.
import { cpus, loadavg, totalmem, type } from 'node:os'
import { run } from '../../scripts/lib/run'
import { measureRow } from './measure'
import { readOptions } from './options'
import manifest from './package.json' with { type: 'json' }
import { loadResults, RESULTS_FILE, saveOutput, type Results } from './results'
import { startSite } from './site'
import { measureSizes } from './sizes'
import { Stage } from './stage'
import { rowTable, sizesTable } from './tables'

const { rows, withSizes, build, update, settings } = readOptions()

// Leaving this way ends the browsers and the server too.
process.once('SIGTERM', () => process.exit(143))

const earlier = update ? loadResults() : undefined
const results: Results = {
  version: 2,
  date: new Date().toISOString().slice(0, 10),
  machine: `${cpus().length} cores of ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GiB, ${type()}`,
  load: Math.max(loadavg()[0]!, earlier?.load ?? 0),
  versions: { node: process.versions.node, ...manifest.dependencies, ...earlier?.versions },
  rows: earlier?.rows ?? {},
  sizes: earlier?.sizes,
}

if (build) {
  run('npm', ['run', '--silent', withSizes ? 'build' : 'build:wasm'])
  const needsServer =
    rows.some((row) => row.needsServer || row.isSlow || row.isChat) && !process.env.PAPERCLIP_SERVER_BIN
  if (needsServer) run('cargo', ['build', '--release', '--package', 'paperclip-server'])
}

const began = performance.now()
const stage = new Stage(await startSite(settings.profile))
for (const row of rows) {
  const rowBegan = performance.now()
  try {
    results.rows[row.id] = await measureRow(stage, row, settings)
    console.log(`\n${row.id}: ${row.title} (took ${secondsSince(rowBegan)} s)`)
    console.log(rowTable(row, results.rows[row.id]!))
  } catch (error) {
    console.error(`\n${row.id} failed:`, error)
    delete results.rows[row.id]
    process.exitCode = 1
  }
  Object.assign(results.versions, stage.versions)
  saveOutput(RESULTS_FILE, results)
}
await stage.close()
if (withSizes) {
  results.sizes = await measureSizes()
  console.log(`\nsize: gzipped, without React\n${sizesTable(results.sizes)}`)
  saveOutput(RESULTS_FILE, results)
}
console.log(`\nWrote ${RESULTS_FILE} after ${secondsSince(began)} s.`)

function secondsSince(start: number): number {
  return Math.round((performance.now() - start) / 1000)
}
