import type { Checkpoint, StartRequest } from '../wire'
import { Checkpoints } from './checkpoints'
import { JobError } from './errors'
import { jobFile, type FileDescription } from './files'
import type { Job, JobHandler, RunOptions } from './job'
import { errorLine, fileLines, pipedLine } from './lines'
import type { Run } from './run'
import type { Ticket } from './ticket'

/** The start request as the server gives it to a worker. */
export interface JobRequest extends Omit<StartRequest, 'file_attachments'> {
  clip_id: string
  user?: string | null
  file_attachments?: FileDescription[]
}

/** What a run begins from. */
export interface Resumption {
  request: JobRequest
  checkpoints: Checkpoint[]
  mayReplay: boolean
}

/** Runs a job's code under a claimed run, and tells the server how it ended. It never rejects. */
export async function execute(run: Run, from: Resumption, handler: JobHandler, options: RunOptions): Promise<void> {
  const pauseAt = Date.now() + (options.pauseAfterMs ?? Infinity)
  const checkpoints = new Checkpoints(run, from.checkpoints, from.mayReplay, pauseAt)
  const { job, lastLines } = createJob(run, from.request, checkpoints)
  try {
    run.throwIfOver()
    const result = await Promise.race([handler(job), run.suspended])
    await run.end(lastLines(result))
  } catch (error) {
    if (!run.isOver && !(error instanceof JobError)) console.error(`Paperclip: the job ${job.id} failed.`, error)
    await run.end([errorLine(error)]).catch((notJson: unknown) => {
      console.error(`Paperclip: the details of the error of the job ${job.id} are not JSON.`, notJson)
      return run.end([errorLine(notJson)])
    })
  }
}

interface CreatedJob {
  job: Job
  /** The lines that end the run of a job whose code has returned `result`. */
  lastLines(result: unknown): object[]
}

function createJob(run: Run, request: JobRequest, checkpoints: Checkpoints): CreatedJob {
  let isDetached = false
  let openPipes = 0

  function attached(): Checkpoints {
    if (isDetached) throw new Error('After job.detach(), steps and questions belong in runJob.')
    return checkpoints
  }

  const job: Job = {
    id: request.clip_id,
    model: request.model,
    user: request.user ?? null,
    input: request.input,
    messages: request.messages ?? [],
    options: request.options ?? {},
    meta: request.meta,
    files: (request.file_attachments ?? []).map((file, index) => jobFile(run.api, file, index)),
    signal: run.signal,

    text: (text) => checkpoints.output([{ text }]),
    reasoning: (reasoning) => checkpoints.output([{ reasoning }]),
    item: (type, data, { id, append } = {}) => checkpoints.output([{ type, data, id, append }]),
    progress: (progress, message) => checkpoints.output([{ progress, message }]),
    file: (name, type, bytes) => checkpoints.output(fileLines(name, type, bytes)),
    async pipe(stream) {
      openPipes++
      try {
        for await (const piece of stream as AsyncIterable<unknown>) await checkpoints.output([pipedLine(piece)])
      } finally {
        openPipes--
      }
    },

    step: <Result>(name: string, work: () => unknown) => attached().step(name, work) as Promise<Result>,
    ask: <Answer>(id: string, data?: unknown, options?: { timeoutMs?: number }) =>
      attached().ask(id, data, options?.timeoutMs) as Promise<Answer>,
    detach() {
      isDetached = true
      const { url, token } = run.api.writer
      return JSON.stringify({ url, token, after: run.claimId, replaying: checkpoints.replaying } satisfies Ticket)
    },
  }

  function lastLines(result: unknown): object[] {
    if (openPipes > 0) throw new Error('The job returned while job.pipe() was still writing. Await it.')
    return isDetached ? [{ detach: true }] : [...checkpoints.unwrittenOutput(), { done: true, result }]
  }
  return { job, lastLines }
}
