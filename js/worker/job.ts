import type { Message } from '../wire'
import type { JobFile } from './files'
import type { FileContent } from './lines'

/** A job as its code sees it. Awaiting output is optional, and holds the job up while the server is behind. */
export interface Job<Input = unknown> {
  /** The clip's id. It is the same in every run and every retry. */
  readonly id: string
  readonly model: string
  /** The `sub` of the user's token, or `null` on a server without logins. */
  readonly user: string | null
  /** It comes from the browser, so check it as you would any request's body. */
  readonly input: Input
  readonly messages: Message[]
  readonly options: Record<string, unknown>
  readonly meta: unknown
  readonly files: JobFile[]
  /** Aborts when the job has to stop. Its `reason` is a `JobStopped`, whose `kind` says why. */
  readonly signal: AbortSignal

  text(text: string): Promise<void>
  reasoning(text: string): Promise<void>
  /** A table, a chart or any other item. One with an earlier item's `id` replaces it, or with `append` grows it. */
  item(type: string, data: unknown, options?: { id?: string; append?: boolean }): Promise<void>
  progress(percent: number, message?: string): Promise<void>
  file(name: string, type: string, bytes: FileContent): Promise<void>
  /** Writes a stream of strings as text, or one of the AI SDK's UI message chunks as a chat's answer. Await it. */
  pipe(stream: ReadableStream<string | { type: string }> | AsyncIterable<string | { type: string }>): Promise<void>

  /** Runs `work` and stores its JSON result as a checkpoint. A later run gets that result, and does not run `work`. */
  step<Result>(name: string, work: () => Result | PromiseLike<Result>): Promise<Result>
  /** Asks the user. This run ends here, and a later one gets the answer, or `undefined` if none came in time. */
  ask<Answer = unknown>(id: string, data?: unknown, options?: { timeoutMs?: number }): Promise<Answer | undefined>
  /** A ticket for your own queue, where `runJob` carries on. Put it on the queue, and then return. */
  detach(): string
}

/** A job's code, whose result becomes `state.result`. It is typed as a method, so that each may name its `Input`. */
export type JobHandler<Input = unknown> = { handle(job: Job<Input>): unknown }['handle']

export interface RunOptions {
  /** How long this process may be silent before it counts as dead. Default: the server's `--worker-lease-ms`. */
  leaseMs?: number
  /** After this time a run ends at its next checkpoint, and the job is sent again. Set it below a time limit. */
  pauseAfterMs?: number
}
