import type { ErrorCode, Refusal, Writer } from '../wire'
import { Refused } from './api'
import { execute, type JobRequest } from './execute'
import type { JobHandler, RunOptions } from './job'
import { Run } from './run'

const KEEP_ALIVE_MS = 5000
const CLAIM_TIMEOUT_MS = 30_000

export interface WorkerOptions extends RunOptions {
  /** The route's key. While it is unset every job is refused. `false` takes jobs from anyone who can reach the worker. */
  key: string | false | undefined
}

/** An endpoint for a `worker` route. `handlers` has a function for each `model`, or is one function for all. */
export function createWorker(
  handlers: Record<string, JobHandler> | JobHandler,
  options: WorkerOptions,
): (request: Request) => Promise<Response> {
  return async (incoming) => {
    const refusal = await checkCaller(incoming, options?.key)
    if (refusal) return refusal
    const request = (await incoming.json().catch(() => null)) as (JobRequest & { writer?: Writer }) | null
    if (!request?.writer) return refuse(400, 'VALIDATION_FAILED', 'The request is not a job with a `writer`.')
    const handler = typeof handlers === 'function' ? handlers : new Map(Object.entries(handlers)).get(request.model)
    if (!handler) return refuse(400, 'VALIDATION_FAILED', `The worker has no model named ${request.model}.`)

    const run = new Run(request.writer)
    const giveUp = setTimeout(() => run.stop(new Error('The claim timed out.')), CLAIM_TIMEOUT_MS)
    try {
      const { checkpoints } = await run.claim({ lease_ms: options.leaseMs })
      return openUntil(execute(run, { request, checkpoints, mayReplay: true }, handler, options))
    } catch (error) {
      run.stop(error)
      if (error instanceof Refused) return refuse(409, 'CLIP_FAILED', error.message)
      return refuse(500, 'CLIP_FAILED', 'The worker cannot reach the Paperclip server at its --public-url.')
    } finally {
      clearTimeout(giveUp)
    }
  }
}

/** The key is checked here and not in `createWorker`, since a build imports a route without its secrets. */
async function checkCaller(request: Request, key: WorkerOptions['key']): Promise<Response | undefined> {
  if (request.method !== 'POST') return new Response(null, { status: 405, headers: { allow: 'POST' } })
  if (key === false) return undefined
  if (!key?.trim()) {
    console.error("Paperclip: createWorker has no key. Pass the route's key as `key`, and check that it is set.")
    return refuse(500, 'CLIP_FAILED', 'The worker has no key set.')
  }
  // Digests are compared, so that the time taken tells nothing of the key.
  const given = await digest(request.headers.get('authorization') ?? '')
  return given === (await digest(`Bearer ${key.trim()}`)) ? undefined : new Response(null, { status: 401 })
}

async function digest(text: string): Promise<string> {
  return new Uint8Array(await crypto.subtle.digest('SHA-256', new TextEncoder().encode(text))).join()
}

function refuse(status: number, code: ErrorCode, message: string): Response {
  return Response.json({ error: { code, message } } satisfies Refusal, { status })
}

/** A serverless function lives only while it answers. The run goes on if the server closes this answer. */
function openUntil(over: Promise<void>): Response {
  let keepAlive: ReturnType<typeof setInterval> | undefined
  const body = new ReadableStream<Uint8Array>({
    async start(controller) {
      const sendEmptyLine = (): void => controller.enqueue(new TextEncoder().encode('\n'))
      sendEmptyLine()
      keepAlive = setInterval(sendEmptyLine, KEEP_ALIVE_MS)
      await over
      clearInterval(keepAlive)
      if (keepAlive) controller.close()
    },
    cancel() {
      clearInterval(keepAlive)
      keepAlive = undefined
    },
  })
  return new Response(body, { headers: { 'content-type': 'application/x-ndjson' } })
}
