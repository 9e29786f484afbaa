import type { ErrorBody, ErrorCode } from '../wire'

/** Only the client raises `CLIP_PROTOCOL`. */
export type ServerErrorCode = Exclude<ErrorCode, 'CLIP_PROTOCOL'>

const STATUS: Record<ServerErrorCode, number> = {
  VALIDATION_FAILED: 400,
  CLIP_UNAUTHORIZED: 401,
  CLIP_NOT_FOUND: 404,
  CLIP_CONFLICT: 409,
  CLIP_WRONG_USER: 409,
  CLIP_TOO_LARGE: 413,
  CLIP_RATE_LIMITED: 429,
  CLIP_TIMEOUT: 504,
  CLIP_OOM: 413,
  OPENCLAW_UNAVAILABLE: 503,
  CLIP_INTERRUPTED: 503,
  CLIP_CANCELLED: 409,
  CLIP_FAILED: 500,
}

export interface FailureOptions {
  message?: string
  suggestion?: string
  /** In ms. It replaces the client's own wait before an automatic retry. */
  retryAfter?: number
  /** The app's own code, as a worker would send it. */
  reason?: string
  details?: unknown
}

/** An error as the wire carries it, and the status that refuses a request with it. */
export class Failure {
  readonly error: ErrorBody

  constructor(
    code: ServerErrorCode,
    { message, retryAfter, ...rest }: FailureOptions = {},
    readonly status = STATUS[code],
  ) {
    if (!Object.hasOwn(STATUS, code)) {
      throw new TypeError(`${code} is not a server's error code. Use one of ${Object.keys(STATUS).join(', ')}.`)
    }
    this.error = { code, message: message ?? `The test server answered ${code}.`, retry_after: retryAfter, ...rest }
  }
}

/** One bad field. `path` is a JSON Pointer. */
export function invalid(path: string, message: string): Failure {
  return new Failure('VALIDATION_FAILED', { message, details: [{ path, message }] })
}

export function clipNotFound(id: string): Failure {
  return new Failure('CLIP_NOT_FOUND', { message: `The test server has no clip ${id}.` })
}
