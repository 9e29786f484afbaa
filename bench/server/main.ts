// `npm run bench:server [-- <pattern>]`: the rows whose names match, as Markdown. Linux only, and all on loopback.
import { existsSync } from 'node:fs'
import { cpus, loadavg } from 'node:os'
import { join } from 'node:path'
import { root } from '../../scripts/lib/paths'
import { run } from '../../scripts/lib/run'
import { removeDir, tempDir } from '../../tests/support/temp'
import { measureBytes } from './bytes'
import { measureDelivery, type Load } from './delivery'
import { measureSteps, measureTokenDelay, measureWaiting } from './durable-jobs'
import { FEATURES, measureFeature } from './features'
import { LIMITS, measureLimit } from './limits'
import { measureLists } from './lists'
import { measureScaling, WORKLOADS } from './scaling'
import { PEERS_DIR, TARGETS, type Scope } from './targets'
import { measureUploads } from './uploads'

const SECONDS = Number(process.env.BENCH_SECONDS ?? 4)
/** One run of a load can differ from the next by a fifth. */
const ROUNDS = 5
const wanted = new RegExp(process.argv[2] ?? '', 'i')

const STORES = ['SQLite', 'Redis'] as const

const LOADS: Record<string, Load> = {
  '1 clip, 1,000 readers, 50/s': { streams: 1, readersEach: 1000, tokensPerSecond: 50 },
  '1,000 clips, 5/s': { streams: 1000, readersEach: 1, tokensPerSecond: 5 },
  '1,000 clips, 50/s': { streams: 1000, readersEach: 1, tokensPerSecond: 50 },
}

function installPeers(): void {
  if (!existsSync(join(root, 'bench/server/node_modules'))) {
    run('npm', ['install', '--prefix', 'bench/server', '--no-package-lock', '--ignore-scripts', '--silent'])
  }
  if (!existsSync(join(PEERS_DIR, 'bin/durable-streams-server'))) {
    run('cargo', ['install', 'durable-streams@0.1.5', '--locked', '--root', PEERS_DIR])
  }
}

const print = (cells: string[]): void => console.log(`| ${cells.join(' | ')} |`)

let tableName = ''

function table(...columns: string[]): void {
  tableName = columns[0] ?? ''
  console.log()
  print(columns)
  print(columns.map(() => '---'))
}

/** The pattern may name the row or its table. */
const isWanted = (names: string[]): boolean => wanted.test([tableName, ...names].join(' '))

async function row(names: string[], measure: (scope: Scope) => Promise<string[]>): Promise<void> {
  if (isWanted(names)) print([...names, ...(await measureAlone(names, measure))])
}

/** The servers take turns, and each one's row is that of its run with the median CPU time. */
async function loadRows(loadName: string, load: Load): Promise<void> {
  const servers = Object.entries(TARGETS)
    .filter(([name]) => isWanted([loadName, name]))
    .map(([name, start]) => ({ name, start, runs: [] as string[][] }))
  if (servers.some(({ name }) => !name.startsWith('Paperclip'))) installPeers()
  for (let round = 0; round < ROUNDS; round++) {
    for (const { name, start, runs } of servers) {
      const measure = async (scope: Scope) => measureDelivery(scope, await start(scope), load, SECONDS)
      runs.push(await measureAlone([loadName, name], measure))
    }
  }
  for (const { name, runs } of servers) {
    print([loadName, name, ...runs.sort(([a], [b]) => Number(a) - Number(b))[Math.floor(ROUNDS / 2)]!])
  }
}

/** With fresh processes and an empty folder. */
async function measureAlone(names: string[], measure: (scope: Scope) => Promise<string[]>): Promise<string[]> {
  const scope: Scope = { dir: tempDir('bench'), processes: [], sockets: [] }
  try {
    return await measure(scope)
  } catch (cause) {
    throw new Error(`${names.join(', ')} failed.\n${scope.processes.map((running) => running.output()).join('')}`, {
      cause,
    })
  } finally {
    await Promise.all(scope.processes.map((running) => running.stop('SIGKILL')))
    for (const socket of scope.sockets) socket.destroy()
    removeDir(scope.dir)
  }
}

if (!process.env.PAPERCLIP_SERVER_BIN) run('cargo', ['build', '--quiet', '--release', '--package', 'paperclip-server'])
console.log(`${cpus().length} × ${cpus()[0]?.model}, load average ${loadavg()[0]} at the start, ${SECONDS} s a row`)

table('Load', 'Server', 'CPU µs a frame', 'p50 ms', 'p99 ms', 'Peak MB', 'Undelivered')
for (const [name, load] of Object.entries(LOADS)) await loadRows(name, load)

table('Bytes a token', 'From the route', 'Paperclip', 'Paperclip, unpaced')
await row(['100 tokens a second'], measureBytes)

table('Job tokens', 'Store', 'CPU µs a frame', 'p50 ms', 'p99 ms', 'Peak MB', 'Undelivered')
for (const store of STORES) {
  await row(["in a worker's answer", store], (scope) => measureTokenDelay(scope, store, 'answer', SECONDS))
  await row(['written by HTTP', store], (scope) => measureTokenDelay(scope, store, 'writes', SECONDS))
}

table('Job steps', 'ms for 100', 'ms for 1,000', 'Ratio')
for (const store of STORES) await row([store], (scope) => measureSteps(scope, store))

table('Job questions', 'Added MB', 'CPU ms in 20 s, with none open', 'With 10,000 open')
for (const store of STORES) await row([store], (scope) => measureWaiting(scope, store))

table('List of 50 rows', 'ms of 100 clips', 'Of 100,000', 'Ratio', 'By tag, of 100', 'Of 100,000', 'Ratio')
for (const store of STORES) await row([store], (scope) => measureLists(scope, store))

table('Feature', 'CPU µs each', 'Elapsed µs each')
for (const [name, feature] of Object.entries(FEATURES)) await row([name], (scope) => measureFeature(scope, feature))

table('Uploads', 'Added MB', 'Seconds')
await row(['1 upload of 200 MB'], (scope) => measureUploads(scope, 1, 200e6))
await row(['100 uploads of 10 MB at once'], (scope) => measureUploads(scope, 100, 10e6))

table('Limit', 'At it: taken', 'Past it: refused', 'Told to wait', 'Peak MB')
for (const [name, limit] of Object.entries(LIMITS)) await row([name], (scope) => measureLimit(scope, limit))

table('Scaling', 'Store', 'CPU ms', 'CPU ms at ten times', 'Ratio')
for (const [name, workload] of Object.entries(WORKLOADS)) {
  for (const store of STORES) {
    await row([name, store], (scope) => measureScaling(scope, workload, store))
  }
}
