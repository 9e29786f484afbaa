// The CPU that some work takes, and that ten times the work takes.
import { mkdirSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { byFifty, envelopeBody, launchWorker, messageBody, PUBLISH, send, START, startBody } from './jobs'
import { launchPaperclip, storeFlags, type Scope, type StoreName } from './targets'
import { cpuMs } from './usage'

export interface Workload {
  size: number
  /** Work that is not measured. The server is then started again, with `flags`. */
  prepare?: (origin: string, size: number) => Promise<void>
  flags?: string[]
  run: (origin: string, size: number, scope: Scope) => Promise<unknown>
}

const runClips = (origin: string, size: number): Promise<void> =>
  byFifty(size, (number) => send(origin, { path: START, body: [startBody(`clp_${number}`, { line: '{"text":"a"}' })] }))

/** Expiry goes on in the background, so it is over when the last clip is gone and the server has come to rest. */
async function awaitExpiry(origin: string, size: number, { processes }: Scope): Promise<void> {
  const last = { path: `/api/v1/clip/stream?live=false&cursor=clp_${size - 1}:0` }
  while (!(await send(origin, last)).includes('gone')) await sleep(100)
  for (let before = -Infinity; cpuMs(processes) - before > 10; await sleep(1000)) before = cpuMs(processes)
}

export const WORKLOADS: Record<string, Workload> = {
  '2,000 clips, each started and read': { size: 2000, run: runClips },
  'a clip of 100,000 tokens': {
    size: 100_000,
    run: (origin, times) => send(origin, { path: START, body: [startBody('clp_1', { line: '{"text":"a"}', times })] }),
  },
  '20 requests of 45,000 objects': {
    size: 45_000,
    async run(origin, size) {
      const options = { rows: Array.from({ length: size }, (_, index) => ({ index })) }
      for (let number = 0; number < 20; number++)
        await send(origin, { path: START, body: [startBody(`clp_${number}`, {}, { options })] })
    },
  },
  '5,000 envelopes in a session': {
    size: 5000,
    run: (origin, size) =>
      byFifty(size, (number) => send(origin, { path: PUBLISH, body: [envelopeBody('1', number)] })),
  },
  '5,000 messages in a channel that keeps 1,000': {
    size: 5000,
    flags: ['--channel-messages', '1000'],
    run: (origin, size) =>
      byFifty(size, (number) =>
        send(origin, { path: '/api/v1/clip/channels/chn_a/messages', body: [messageBody(number, 1)] }),
      ),
  },
  '10,000 clips expire': { size: 10_000, prepare: runClips, flags: ['--retention-ms', '1'], run: awaitExpiry },
}

async function measure(outer: Scope, workload: Workload, size: number, store: StoreName): Promise<number> {
  const scope = { ...outer, dir: join(outer.dir, `${size}`) }
  mkdirSync(scope.dir)
  const flags = [...(await launchWorker(scope)), ...(await storeFlags(scope, store))]
  if (workload.prepare) {
    await workload.prepare(await launchPaperclip(scope, [...flags, '--lease-ms', '3000']), size)
    // The jobs' leases are cleared when they lapse, which is no part of what follows.
    await sleep(5000)
    await scope.processes.pop()?.stop('SIGKILL')
  }
  const before = cpuMs(scope.processes)
  await workload.run(await launchPaperclip(scope, [...flags, ...(workload.flags ?? [])]), size, scope)
  const used = cpuMs(scope.processes) - before
  await Promise.all(scope.processes.splice(0).map((running) => running.stop('SIGKILL')))
  return used
}

export async function measureScaling(scope: Scope, workload: Workload, store: StoreName): Promise<string[]> {
  const once = await measure(scope, workload, workload.size, store)
  const tenfold = await measure(scope, workload, 10 * workload.size, store)
  return [`${once}`, `${tenfold}`, (tenfold / once).toFixed(1)]
}
