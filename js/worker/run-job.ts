import { Refused } from './api'
import { execute, type JobRequest, type Resumption } from './execute'
import type { JobHandler, RunOptions } from './job'
import { Run } from './run'
import { parseTicket } from './ticket'

/**
 * Carries on with a job that `job.detach()` has handed to your queue, and resolves when this run of it is over.
 * A job's failure goes to its user, and is not thrown. A ticket that is used or out of date runs nothing.
 */
export async function runJob<Input = unknown>(
  ticket: string,
  handler: JobHandler<Input>,
  options: RunOptions = {},
): Promise<void> {
  const { after, replaying, ...writer } = parseTicket(ticket)
  const run = new Run(writer)
  let from: Resumption
  try {
    const { checkpoints } = await run.claim({ after, lease_ms: options.leaseMs })
    from = { request: JSON.parse(await run.api.send('request')) as JobRequest, checkpoints, mayReplay: replaying }
  } catch (error) {
    run.stop(error)
    if (error instanceof Refused && error.isRoutine) return
    throw error
  }
  await execute(run, from, handler, options)
}
