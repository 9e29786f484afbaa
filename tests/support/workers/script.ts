// A job that does what its `input` says, so that one suite can drive every library. `script.py` is its twin.
import { createHash } from 'node:crypto'
import { setTimeout as sleep } from 'node:timers/promises'
import { JobError, runJob, type Job, type JobErrorOptions, type JobStopped } from 'paperclip-client/worker'

export type Instruction =
  | ['text' | 'reasoning', string]
  | ['item', type: string, data: unknown, options?: { id?: string; append?: boolean }]
  | ['progress', percent: number, message?: string]
  | ['file', name: string, type: string, content: string, repeats: number]
  | ['pipe', pieces: unknown[]]
  | ['step', name: string, script: Script]
  | ['ask', id: string, data?: unknown, timeoutMs?: number]
  | ['give', value: unknown]
  | ['give what is not JSON']
  | ['give request']
  | ['give files']
  | ['visit', label: string]
  | ['sleep', ms: number]
  | ['together', ...scripts: Script[]]
  | ['catch', script: Script]
  | ['fail', message: string, options?: JobErrorOptions]
  | ['throw', message: string]
  | ['at first visit', label: string, script: Script]
  | ['wait for stop']
  | ['detach', script: Script]

/** It results in the list of what its instructions gave. */
export type Script = Instruction[]

export interface ScriptInput {
  probe: string
  script: Script
}

type ScriptJob = Job<ScriptInput>

export const scriptedJob = (job: ScriptJob): Promise<unknown[]> => play(job, job.input.script)

async function play(job: ScriptJob, script: Script): Promise<unknown[]> {
  const given = []
  for (const instruction of script) {
    const value = await perform(job, instruction)
    if (value !== undefined) given.push(value)
  }
  return given
}

/** Resolves with the number of visits to this label so far. */
async function visit(job: ScriptJob, label: string): Promise<number> {
  const body = JSON.stringify({ label, pid: process.pid })
  return (await fetch(job.input.probe, { method: 'POST', body })).json()
}

async function* streamOf(pieces: unknown[]): AsyncGenerator<string> {
  yield* pieces as string[]
}

async function perform(job: ScriptJob, instruction: Instruction): Promise<unknown> {
  const [name, first, second, third, fourth] = instruction
  switch (name) {
    case 'text':
    case 'reasoning':
      return void job[name](first)
    case 'item':
      return job.item(first, second, third)
    case 'progress':
      return job.progress(first, second)
    case 'file':
      return job.file(first, second, new TextEncoder().encode(third.repeat(fourth)))
    case 'pipe':
      return job.pipe(streamOf(first))
    case 'step':
      return job.step(first, () => play(job, second))
    case 'ask':
      return job
        .ask(first, second, { timeoutMs: third })
        .then((answer) => (answer === undefined ? 'no answer' : [answer]))
    case 'give':
      return first
    case 'give what is not JSON':
      return 1n
    case 'give request':
      return {
        id: job.id,
        model: job.model,
        user: job.user,
        messages: job.messages,
        options: job.options,
        meta: job.meta,
      }
    case 'give files':
      return Promise.all(job.files.map(describe))
    case 'visit':
      return void (await visit(job, first))
    case 'sleep':
      return sleep(first)
    case 'together':
      return Promise.all((instruction.slice(1) as Script[]).map((script) => play(job, script)))
    case 'catch':
      return play(job, first).catch((error: Error) => `caught ${error.message}`)
    case 'fail':
      throw new JobError(first, second)
    case 'throw':
      throw new Error(first)
    case 'at first visit':
      if ((await visit(job, first)) === 1) await play(job, second)
      return undefined
    case 'wait for stop':
      await visit(job, 'waiting')
      if (!job.signal.aborted) await new Promise((resolve) => job.signal.addEventListener('abort', resolve))
      return void (await visit(job, `stopped: ${(job.signal.reason as JobStopped).kind}`))
    case 'detach':
      return detach(job, first)
  }
}

async function describe({ name, type, size, stream, bytes, text }: ScriptJob['files'][number]): Promise<object> {
  const hash = createHash('sha256')
  for await (const piece of stream() as unknown as AsyncIterable<Uint8Array>) hash.update(piece)
  return {
    name,
    type,
    size,
    sha256: hash.digest('hex'),
    length: (await bytes()).length,
    start: (await text()).slice(0, 5),
  }
}

/** It stands for a queue that delivers its ticket twice. */
async function detach(job: ScriptJob, script: Script): Promise<void> {
  const ticket = job.detach()
  for (let delivery = 0; delivery < 2; delivery++) void runJob<ScriptInput>(ticket, (job) => play(job, script))
}
