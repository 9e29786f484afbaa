// Real processes are killed under a job that a page shows.
import { setTimeout as sleep } from 'node:timers/promises'
import { expect, onTestFinished } from 'vitest'
import { startRedis, startServer } from '../support'
import { startFaultyProxy } from '../support/faulty-proxy'
import { stoppedLater } from '../support/fixtures'
import { seededRandom } from '../support/frames'
import { startProbe, startScriptWorker, stepsOutOfTurn, WORKER_ENV } from '../support/workers'
import { eventually, rig, stored, Tab } from './rig'

const test = rig({ mode: 'production' })

const CONFIG = { scope: 'ana', hook: { autoRetry: false } }
const STEPS = 100
const STEP_MS = 30
const FILE_STEP = 50
/** Each is asked before the step of that number. */
const QUESTIONS = { 33: { id: 'depth', answer: 'tief' }, 66: { id: 'send', answer: { to: ['é'] } } }

function longScript() {
  return Array.from({ length: STEPS }, (_, number) => {
    const work = [
      ['visit', String(number)],
      ['text', `Step ${number}: größe `],
      ['sleep', STEP_MS / 2],
      ['item', 'table', [{ number, square: number ** 2 }], { id: 'rows', append: number > 0 }],
      ...(number === FILE_STEP ? [['file', 'report.txt', 'text/plain', 'é-', 200_000]] : []),
      ['sleep', STEP_MS / 2],
      ['text', '😀\n'],
      ['give', number],
    ]
    const question = QUESTIONS[number] ? [['ask', QUESTIONS[number].id, { number }]] : []
    return [['text', '• '], ...question, ['step', `step ${number}`, work], ['progress', number]]
  }).flat()
}

/** Gives each disturbance a random step of its own. No checkpoint precedes the first, and no work follows the last. */
function spread(random, disturbances) {
  const free = Array.from({ length: STEPS - 2 }, (_, index) => index + 1)
  return new Map(disturbances.map((disturb) => [free.splice(random(free.length), 1)[0], disturb]))
}

const times = (count, value) => Array(count).fill(value)

/** Runs the long job in a tab. Each disturbance comes at a random moment of its step, or just after it. */
async function runLongJob(tab, worker, random, disturbances = []) {
  const probe = await stoppedLater(startProbe())
  const plan = spread(random, disturbances)
  // The job waits in the next step, so that it cannot outrun its disturbances.
  const releases = new Map([...plan.keys()].map((number) => [number, probe.hold(String(number + 1))]))
  await tab.start({ model: 'script', input: { probe: probe.url, script: longScript() } })

  for (let number = 0; number < STEPS; number++) {
    if (QUESTIONS[number]) {
      await tab.shows({ question: { id: QUESTIONS[number].id, data: { number } } })
      await tab.run((value) => app.answer(value), QUESTIONS[number].answer)
    }
    await probe.visited(String(number), worker.pid())
    if (!plan.has(number)) continue
    await sleep(random(STEP_MS * 1.5))
    await plan.get(number)()
    releases.get(number)()
  }
  const { result } = await tab.shows({ status: 'completed' })
  return { outcome: { result, digests: await tab.digests() }, visits: probe.visits }
}

async function expectUndisturbedOutcome(tab, worker, seed, disturbances) {
  const random = seededRandom(seed)
  const undisturbed = await runLongJob(tab, worker, random)
  expect(undisturbed.visits).toHaveLength(STEPS)
  expect(undisturbed.outcome.result).toHaveLength(STEPS + 2)
  expect(new Set(undisturbed.outcome.digests.map((digest) => digest.split(' ')[0]))).toEqual(
    new Set(['text', 'table', 'file']),
  )

  const disturbed = await runLongJob(tab, worker, random, disturbances)
  expect(disturbed.outcome).toEqual(undisturbed.outcome)
  expect(stepsOutOfTurn(disturbed.visits)).toEqual([])
}

async function startWorkerAndServer(proxy) {
  const worker = await stoppedLater(startScriptWorker('TypeScript'))
  const server = await stoppedLater(startServer({ args: worker.serverArgs, env: WORKER_ENV }))
  proxy.api = server.url
  return { worker, server }
}

test(
  'a job of 100 steps outlives 50 kills of the server and 20 of the worker',
  { timeout: 600_000 },
  async ({ open, proxy }) => {
    const { worker, server } = await startWorkerAndServer(proxy)
    const tab = await open(CONFIG)
    await expectUndisturbedOutcome(tab, worker, 1, [
      ...times(50, server.restart),
      ...times(20, worker.restart),
      ...times(10, () => tab.reload()),
    ])
  },
)

test('it outlives rolling restarts of two nodes on Redis', { timeout: 600_000 }, async ({ open, proxy }) => {
  const [redis, worker] = await Promise.all([stoppedLater(startRedis()), stoppedLater(startScriptWorker('TypeScript'))])
  const balancer = await stoppedLater(startFaultyProxy(''))
  const args = [...worker.serverArgs, '--redis', redis.url, '--public-url', balancer.url, '--lease-ms', '4000']
  const nodes = await Promise.all([0, 1].map(() => stoppedLater(startServer({ args, env: WORKER_ENV }))))
  // The nodes take requests in turn, and one that is down is not passed over.
  let requests = 0
  balancer.intercept = ({ url }) => void (url.port = new URL(nodes[requests++ % 2].url).port)
  proxy.api = balancer.url
  balancer.api = nodes[0].url

  const rollingRestart = (signal) => async () => {
    for (const node of nodes) await node.kill(signal).then(node.restart)
  }
  const tab = await open(CONFIG)
  await expectUndisturbedOutcome(tab, worker, 2, [
    ...times(6, rollingRestart('SIGTERM')),
    ...times(3, rollingRestart('SIGKILL')),
    ...times(4, worker.restart),
    ...times(4, () => tab.reload()),
  ])
})

test('a question waits through restarts, is answered offline on a second device, and is acted on once', async ({
  open,
  proxy,
  browser,
  pages,
}) => {
  const { worker, server } = await startWorkerAndServer(proxy)
  const probe = await stoppedLater(startProbe())
  const script = [
    [
      'step',
      'draft',
      [
        ['visit', 'draft'],
        ['text', 'Drafted. '],
      ],
    ],
    ['ask', 'send', { text: 'Send the report?' }],
    [
      'step',
      'send',
      [
        ['visit', 'send'],
        ['text', 'Sent.'],
      ],
    ],
  ]
  const asking = { text: 'Drafted. ', question: { id: 'send', data: { text: 'Send the report?' } } }
  const first = await open(CONFIG)
  const clipId = await first.start({ model: 'script', input: { probe: probe.url, script } })
  await first.shows(asking)

  await Promise.all([server.restart(), worker.restart(), first.reload()])
  await first.shows(asking)

  const network = await stoppedLater(startFaultyProxy(server.url, pages.url))
  const device = await browser.newContext()
  onTestFinished(() => device.close())
  const second = await Tab.open(await device.newPage(), network.url, { ...CONFIG, hook: { clipId } })
  await second.shows(asking)
  await second.hasCached({ clipId })

  network.goDown()
  await second.run(() => app.answer('yes'))
  await second.shows({ pending: true })
  await eventually(async () => expect(await stored(second)).toHaveProperty([`i/${clipId}/answer`]))
  await Promise.all([server.restart(), worker.restart(), second.reload()])
  await first.shows(asking)
  expect(probe.labels()).toEqual(['draft'])

  network.comeBack()
  for (const tab of [first, second]) {
    await tab.shows({ status: 'completed', question: null, text: 'Drafted. Sent.', result: [[], ['yes'], []] })
  }
  expect(probe.labels()).toEqual(['draft', 'send'])
})
