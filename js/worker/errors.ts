export interface JobErrorOptions extends ErrorOptions {
  /** Your app's own code for the error, such as `OUT_OF_CREDITS`. */
  reason?: string
  /** What the user can do about it. */
  suggestion?: string
  /** Any JSON. */
  details?: unknown
}

/** An error for the user to see. Its message, `reason`, `suggestion` and `details` reach `state.error`. */
export class JobError extends Error {
  override name = 'JobError'
  readonly reason: string | undefined
  readonly suggestion: string | undefined
  readonly details: unknown

  constructor(message: string, options: JobErrorOptions = {}) {
    super(message, options)
    this.reason = options.reason
    this.suggestion = options.suggestion
    this.details = options.details
  }
}

/** `lost` means that this process may no longer write, usually because another has been given the job. */
export type StopKind = 'cancelled' | 'timeout' | 'lost'

/** Why a job has to stop. It is the `reason` of `job.signal`. */
export class JobStopped extends Error {
  constructor(
    readonly kind: StopKind,
    message: string,
  ) {
    super(message)
    // Libraries that take a signal know an abort by these names, and do not retry it.
    this.name = kind === 'timeout' ? 'TimeoutError' : 'AbortError'
  }
}
