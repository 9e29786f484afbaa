// Runs one row. Each run is the first job of a new page or process, and the clients take turns.
import { setTimeout as sleep } from 'node:timers/promises'
import type { Protocol } from 'puppeteer-core'
import { CLIENTS, isOurs, type ClientName } from './clients'
import type { Job } from './page/job'
import { reportProfiles } from './profile'
import { summarise, type Figures, type Sample } from './results'
import type { Row } from './rows'
import type { Runner } from './runners'
import type { Stage } from './stage'
import { traceTasks } from './trace'
import { workerAnswer, type Answer } from './wire/answer'
import { newClipId, withClipId } from './wire/paperclip'
import { digestOf, digestOfText, tokenTexts, type Work } from './work'

export interface Settings {
  /** Without it a client gets `USUAL_RUNS`, or as few as `FEWEST_RUNS` if it is slow. */
  runs?: number
  profile: boolean
  trace: boolean
}

const USUAL_RUNS = 5
const FEWEST_RUNS = 3
const SLOW_MS = 6000
const CLICK_AFTER_MS = 1000
/** How long the text is on screen before the reload. */
const READING_MS = 1000

interface Entrant {
  name: ClientName
  answer: Answer
  digest: string
  /** By clip id. */
  samples: Map<string, Sample>
  /** `undefined` unless profiles are wanted. */
  profiles?: Protocol.Profiler.Profile[]
  spentMs: number
}

export async function measureRow(stage: Stage, row: Row, settings: Settings): Promise<Record<string, Figures>> {
  const work = row.work()
  const entrants = entrantsOf(row, work, settings)
  const isTraced =
    settings.trace && !row.visit && (row.browser ?? 'chromium') === 'chromium' && CLIENTS[row.clients[0]!].page
  const endTrace = isTraced ? await traceTasks(await stage.browser('chromium')) : undefined
  try {
    const runs = settings.runs ?? row.runs
    for (let round = 0; round < (runs ?? USUAL_RUNS); round++) {
      for (const entrant of round % 2 ? entrants.toReversed() : entrants) {
        if (runs || round < FEWEST_RUNS || entrant.spentMs < SLOW_MS) await runOnce(stage, row, work, entrant)
      }
    }
  } finally {
    await endTrace?.()
  }
  const longestTask = await endTrace?.()
  for (const { name, samples, profiles } of entrants) {
    if (longestTask) samples.forEach((sample, clipId) => (sample.longestTaskMs = longestTask(clipId)))
    if (profiles?.length) reportProfiles(`${row.id}.${name}`, profiles)
  }
  return Object.fromEntries(entrants.map(({ name, samples }) => [name, summarise([...samples.values()])]))
}

/** Encodes the work once for each wire format. */
function entrantsOf(row: Row, work: Work, { profile }: Settings): Entrant[] {
  const answers = new Map<unknown, Answer>()
  const usualDigest = digestOf(work)
  return row.clients.map((name) => {
    const { answer: own, expects } = CLIENTS[name]
    const encode = row.isSlow && isOurs(name) ? workerAnswer : own
    if (!answers.has(encode)) answers.set(encode, encode(work))
    const answer = answers.get(encode)!
    const digest = expects ? digestOfText(expects(work, answer)) : usualDigest
    return { name, answer, digest, samples: new Map(), profiles: profile ? [] : undefined, spentMs: 0 }
  })
}

async function runOnce(stage: Stage, row: Row, work: Work, entrant: Entrant): Promise<void> {
  const began = performance.now()
  const job: Job = {
    clipId: newClipId(),
    client: entrant.name,
    isBacklog: work.isBacklog,
    count: row.count,
    server: row.needsServer && (await stage.server()),
    isShown: row.isSlow,
    textLength: work.isUnfinished ? tokenTexts(work).join('').length : undefined,
    clickAfterMs: row.visit === 'first' ? CLICK_AFTER_MS : undefined,
  }
  const { cue, worker } = CLIENTS[entrant.name]
  const endRun = stage.site.beginRun({
    answer: withClipId(entrant.answer, job.clipId),
    server: row.isChat ? await stage.server('ai-sdk') : row.isSlow && (await stage.server()),
    worker: worker && ((workerJob) => worker(workerJob, work)),
    onCue: async () => cue?.(job, work),
  })
  const runner = await stage.runner(job, row.browser ?? 'chromium')
  try {
    const sample = await (row.visit ? timeVisit(runner, row, entrant) : timeJob(stage, runner, row, entrant))
    const { digest, wasmBytes } = await runner.call('outcome')
    if (digest !== entrant.digest) throw new Error(`${entrant.name} ended with a wrong result.`)
    await runner.call('cleanUp')
    entrant.samples.set(job.clipId, { ...sample, wasmBytes })
  } finally {
    endRun()
    await runner.close()
  }
  entrant.spentMs += performance.now() - began
}

async function timeJob({ site }: Stage, runner: Runner, row: Row, entrant: Entrant): Promise<Sample> {
  await runner.load()
  await runner.call('prepare')
  const heapBefore = await runner.heapBytes?.()
  if (row.isSlow) await runner.slowDown!()
  const [cpuBefore, sentBefore] = [await runner.cpuMs?.(), site.sentBytes()]
  const sample: Sample = await withProfile(runner, entrant, () => runner.call('run'))
  if (runner.cpuMs) sample.cpuMs = (await runner.cpuMs()) - cpuBefore!
  if (row.isSlow) sample.wireBytes = site.sentBytes() - sentBefore
  if (runner.heapBytes) sample.heapBytes = (await runner.heapBytes()) - heapBefore!
  return sample
}

async function timeVisit(runner: Runner, row: Row, entrant: Entrant): Promise<Sample> {
  if (row.visit === 'reload') {
    await runner.load()
    await runner.call('prepare')
    await runner.call('run')
    await sleep(READING_MS)
  }
  await runner.slowDown!()
  return withProfile(runner, entrant, () => runner.load().then(() => runner.call('run')))
}

function withProfile<T>(runner: Runner, { profiles }: Entrant, action: () => Promise<T>): Promise<T> {
  return profiles && runner.profile ? runner.profile(profiles, action) : action()
}
