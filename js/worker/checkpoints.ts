import type { Checkpoint } from '../wire'
import { JobError, type JobErrorOptions } from './errors'
import type { Run } from './run'

/** What is kept of the error of a step whose job caught it and went on. */
interface StoredError extends JobErrorOptions {
  name: string
  message: string
}

const stepKey = (name: string): string => `step ${name}`
const questionKey = (id: string): string => `ask ${id}`
const failureName = (name: string): string => `${name}#failed`
const nextTask = (): Promise<void> => new Promise((resolve) => setTimeout(resolve))

/** Steps and questions, and how a later run finds its place. See docs/reference/worker-protocol.md. */
export class Checkpoints {
  /** While it is true, the clip already has the output that the job's code makes. */
  replaying: boolean
  /** The results and answers of earlier runs. */
  private readonly stored = new Map<string, unknown>()
  private readonly lastKey: string | undefined
  /** The keys that this run has met. */
  private readonly met = new Set<string>()
  private readonly repeats = new Map<string, number>()
  /** They are stored only once the job has gone on to another checkpoint, so that a retry tries them again. */
  private readonly failures = new Map<string, StoredError>()
  /** The output since the last replayed checkpoint. */
  private muted: object[] = []
  private running = 0
  private committing?: Promise<void>

  constructor(
    private readonly run: Run,
    checkpoints: Checkpoint[],
    mayReplay: boolean,
    private readonly pauseAt: number,
  ) {
    for (const entry of checkpoints) {
      this.lastKey = 'step' in entry ? stepKey(entry.step) : questionKey(entry.ask)
      this.stored.set(this.lastKey, 'step' in entry ? entry.result : entry.value)
    }
    this.replaying = mayReplay && checkpoints.length > 0
  }

  output(lines: object[]): Promise<void> {
    if (!this.replaying) return this.run.write(lines)
    for (const line of lines) this.muted.push(line)
    return this.run.write([])
  }

  /** A job that returns while it replays has been changed since its last run, so its last output is new. */
  unwrittenOutput(): object[] {
    return this.replaying ? this.muted : []
  }

  async step(givenName: string, work: () => unknown): Promise<unknown> {
    this.run.throwIfOver()
    const name = this.uniqueName(givenName)
    if (this.stored.has(stepKey(name))) return this.replay(stepKey(name))
    const failureKey = stepKey(failureName(name))
    if (this.stored.has(failureKey)) throw restoreError((await this.replay(failureKey)) as StoredError)

    this.replaying = false
    this.running++
    const earlierFailures = [...this.failures.keys()]
    let result: unknown
    try {
      // Through JSON, so that this run gets what a later one will.
      result = JSON.parse(JSON.stringify({ result: await work() })).result
    } catch (error) {
      this.running--
      this.failures.set(failureName(name), storedError(error))
      throw error
    }
    await this.commit(name, result, earlierFailures)
    if (this.running === 0 && this.failures.size === 0 && Date.now() >= this.pauseAt) {
      await this.run.suspend([{ pause: true }])
    }
    return result
  }

  async ask(id: string, data: unknown, timeoutMs: number | undefined): Promise<unknown> {
    this.run.throwIfOver()
    const key = questionKey(id)
    if (this.running > 0) throw new Error(`The job asked "${id}" while a step was running. Ask between steps.`)
    if (this.met.has(key)) throw new Error(`The job asked "${id}" twice. Give each question an id of its own.`)
    this.met.add(key)
    if (this.stored.has(key)) return this.replay(key)
    const failures = this.takeFailures([...this.failures.keys()])
    return this.run.suspend([...failures, { ask: id, data, timeout_ms: timeoutMs }])
  }

  /** Steps that share a name, such as two files' names, are told apart by their order. */
  private uniqueName(givenName: string): string {
    let name
    do {
      const count = (this.repeats.get(givenName) ?? 0) + 1
      this.repeats.set(givenName, count)
      name = count === 1 ? givenName : `${givenName}#${count}`
    } while (this.met.has(stepKey(name)))
    this.met.add(stepKey(name))
    return name
  }

  private async replay(key: string): Promise<unknown> {
    this.muted = []
    if (key === this.lastKey && this.replaying) {
      // What followed overlapping steps came before this checkpoint, so it has to run first.
      await nextTask()
      this.replaying = false
    }
    return this.stored.get(key)
  }

  /** Steps that end together are stored in turn, each after the code that awaited the one before has run. */
  private async commit(name: string, result: unknown, earlierFailures: string[]): Promise<void> {
    const store = (): Promise<void> => {
      this.running--
      const failures = this.takeFailures(earlierFailures)
      const concurrent = this.running > 0 || this.failures.size > 0
      return this.run.store([...failures, { step: name, result, concurrent }])
    }
    const committing = this.committing ? this.committing.then(nextTask).then(store) : store()
    this.committing = committing
    await committing
    if (this.committing === committing) this.committing = undefined
  }

  private takeFailures(names: string[]): object[] {
    return names.flatMap((name) => {
      const result = this.failures.get(name)
      return this.failures.delete(name) ? { step: name, result, concurrent: true } : []
    })
  }
}

function storedError(error: unknown): StoredError {
  if (!(error instanceof Error)) return { name: 'Error', message: String(error) }
  if (!(error instanceof JobError)) return { name: error.name, message: error.message }
  const { message, reason, suggestion, details } = error
  return { name: 'JobError', message, reason, suggestion, details }
}

function restoreError({ name, message, ...options }: StoredError): Error {
  return name === 'JobError' ? new JobError(message, options) : Object.assign(new Error(message), { name })
}
