import type { ErrorBody, ErrorCode, ErrorDetail } from './wire'

export type PaperclipErrorCode = ErrorCode | 'CLIP_UNSUPPORTED'

/** Every error that Paperclip shows, throws or rejects with. */
export class PaperclipError extends Error {
  override name = 'PaperclipError'
  readonly code: PaperclipErrorCode
  /** What a person can do about it. */
  readonly suggestion: string
  /** The wait that the server asked for, in ms. */
  readonly retryAfter: number | undefined
  /** The app's own code for the error, such as `PLAN_REQUIRED`. */
  readonly reason: string | undefined
  /** Each bad field, by JSON Pointer. A worker's own error has whatever JSON the worker sent instead. */
  readonly details: ErrorDetail[] | undefined

  constructor(body: Omit<ErrorBody, 'code'> & { code: PaperclipErrorCode }) {
    super(body.message)
    this.code = body.code
    this.suggestion = body.suggestion ?? ''
    this.retryAfter = body.retry_after
    this.reason = body.reason
    this.details = body.details as ErrorDetail[] | undefined
  }
}

export function errorOf(code: PaperclipErrorCode, message: string, suggestion: string): PaperclipError {
  return new PaperclipError({ code, message, suggestion })
}

/** A wrong call. The message has the cure too, since a stack trace shows nothing else. */
export function misuse(problem: string, suggestion: string): PaperclipError {
  return errorOf('VALIDATION_FAILED', `${problem} ${suggestion}`, suggestion)
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error)
}

/** Calls the user's code. What it throws is reported, and stops nothing else. */
export function guarded(callback: () => void): void {
  try {
    callback()
  } catch (error) {
    console.error(error)
  }
}
