// What jobs cost whose worker writes in requests of its own: a token's delay, many steps, and many open questions.
import { json } from 'node:stream/consumers'
import { setTimeout as sleep } from 'node:timers/promises'
import type { Writer } from '../../js/wire'
import { serve } from '../../tests/support/http'
import { measureDelivery } from './delivery'
import { byFifty, call, START, startBody } from './jobs'
import { launchPaperclip, paperclip, readTokens, storeFlags, type Scope, type StoreName, type Target } from './targets'
import { cpuMs, residentMegabytes } from './usage'

/** Sends one write, and resolves once it is stored. */
type Write = (lines: object[]) => Promise<void>

interface Site {
  origin: string
  /** Starts a job, and resolves once the worker has it. */
  begin(id: string): Promise<Write>
}

const TOKEN_LOAD = { streams: 10, readersEach: 1, tokensPerSecond: 50 }
const ROUNDS = 5
const WAITING_JOBS = 10_000
/** Longer than a lease, so that all that the jobs' runs have left behind is cleared before the measuring. */
const SETTLE_MS = 20_000
const IDLE_MS = 20_000

async function launch(scope: Scope, store: StoreName): Promise<Site> {
  const waiting = new Map<string, (writer: Writer) => void>()
  const worker = await serve(async (request, response) => {
    const { clip_id, writer } = (await json(request)) as { clip_id: string; writer: Writer }
    response.writeHead(202).end()
    waiting.get(clip_id)?.(writer)
    waiting.delete(clip_id)
  })
  scope.sockets.push({ destroy: () => void worker.stop() })
  const flags = ['--upstream', worker.url, '--upstream-kind', 'worker']
  const origin = await launchPaperclip(scope, [...flags, ...(await storeFlags(scope, store))])
  return {
    origin,
    async begin(id) {
      const sent = new Promise<Writer>((resolve) => waiting.set(id, resolve))
      await call(origin, { path: START, body: [startBody(id)], headers: { accept: 'application/json' } })
      return writeWith(await sent)
    },
  }
}

function writeWith({ url, token }: Writer): Write {
  let from = 0
  return async (lines) => {
    const body = lines.map((line) => JSON.stringify(line) + '\n')
    const headers = { authorization: `Bearer ${token}` }
    const { status, tail } = await call(url, { path: `/lines?from=${from}`, body, headers })
    if (status !== 200) throw new Error(`A write was answered with ${status}: ${tail}`)
    from += lines.length
  }
}

/** One write is in flight for each stream, and the tokens that wait go together. */
function writtenTokens(site: Site): Target {
  return {
    async produce(stream) {
      const write = await site.begin(`clp_${stream}`)
      const waiting: string[] = []
      let isWriting = false
      const flush = async (): Promise<void> => {
        isWriting = true
        while (waiting.length > 0) await write(waiting.splice(0).map((text) => ({ text })))
        isWriting = false
      }
      return (tokens) => {
        waiting.push(...tokens)
        // A write that fails shows as undelivered tokens.
        if (!isWriting) flush().catch(() => {})
      }
    },
    read: (stream, onTokens) => readTokens(site.origin, stream, 'unpaced', onTokens),
  }
}

export async function measureTokenDelay(
  scope: Scope,
  store: StoreName,
  way: 'answer' | 'writes',
  seconds: number,
): Promise<string[]> {
  // The readers are unpaced, or the pace would hide the difference between the two ways.
  const target =
    way === 'answer'
      ? await paperclip(scope, await storeFlags(scope, store), 'unpaced')
      : writtenTokens(await launch(scope, store))
  return measureDelivery(scope, target, TOKEN_LOAD, seconds)
}

/** Each step writes text and a row, and waits for its checkpoint. The sizes take turns, and the medians count. */
export async function measureSteps(scope: Scope, store: StoreName): Promise<string[]> {
  const site = await launch(scope, store)
  const time = async (id: string, steps: number): Promise<number> => {
    const began = performance.now()
    const write = await site.begin(id)
    for (let step = 0; step < steps; step++) {
      const row = { type: 'table', id: 'rows', append: true, data: [{ step }] }
      await write([{ text: `Step ${step}. ` }, row, { step: `step ${step}`, result: { step } }])
    }
    await write([{ done: true }])
    return performance.now() - began
  }
  const hundred: number[] = []
  const thousand: number[] = []
  for (let round = 0; round < ROUNDS; round++) {
    hundred.push(await time(`clp_100_${round}`, 100))
    thousand.push(await time(`clp_1000_${round}`, 1000))
  }
  const median = (times: number[]): number => times.sort((a, b) => a - b)[ROUNDS >> 1]!
  return [median(hundred).toFixed(0), median(thousand).toFixed(0), (median(thousand) / median(hundred)).toFixed(1)]
}

export async function measureWaiting(scope: Scope, store: StoreName): Promise<string[]> {
  const site = await launch(scope, store)
  const atRest = async (): Promise<{ megabytes: number; cpu: number }> => {
    await sleep(SETTLE_MS)
    const before = cpuMs(scope.processes)
    await sleep(IDLE_MS)
    return { megabytes: residentMegabytes(scope.processes), cpu: cpuMs(scope.processes) - before }
  }
  // These load the code, and fill the pools that 50 callers need.
  await byFifty(200, async (number) => (await site.begin(`clp_done_${number}`))([{ done: true }]))
  const idle = await atRest()
  const question = [{ text: 'A draft.' }, { step: 'draft' }, { ask: 'send', data: { text: 'Send it?' } }]
  await byFifty(WAITING_JOBS, async (number) => (await site.begin(`clp_${number}`))(question))
  const waiting = await atRest()
  return [(waiting.megabytes - idle.megabytes).toFixed(1), `${idle.cpu}`, `${waiting.cpu}`]
}
