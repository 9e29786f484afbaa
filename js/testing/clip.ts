import { base64 } from '../base64'
import type { ChunkKind, StartRequest } from '../wire'
import { Failure, type FailureOptions, type ServerErrorCode } from './errors'
import { VERSION, type Log, type Message } from './log'
import { Questions } from './questions'

export const FRAME_BYTES = 48 * 1024

/** A start request as a worker gets it, in which `messages` that were left out are an empty list. */
export type TestRequest = StartRequest & Required<Pick<StartRequest, 'messages'>>

/** One attempt at a job, played by the test. Each method sends its frames and returns the clip. */
export class TestClip {
  readonly id: string
  /** 1 at first, and one higher for each retry. */
  readonly attempt: number
  /** Whether the client has cancelled it. Whatever is sent after that is dropped, as a real job's output is. */
  cancelled = false
  private chunks = 0
  private percent = 0
  private isProcessing = false
  private readonly questions = new Questions((frame) => this.output(frame))

  constructor(
    private readonly log: Log,
    public request: TestRequest,
  ) {
    this.id = log.id
    this.attempt = request.attempt ?? 1
    const meta = request.meta ?? undefined
    this.frame({ type: 'handshake', version: VERSION, attempt: this.attempt, meta, stored: true })
  }

  get ended(): boolean {
    return this.log.ended
  }

  get completed(): boolean {
    return this.log.completed
  }

  /** Sets `progress`, which is held between its last value and 100, and `message`. */
  progress(progress: number, message?: string): this {
    this.percent = Math.min(Math.max(this.percent, progress), 100)
    return this.output({ type: 'progress', progress: this.percent, message })
  }

  text(text: string): this {
    return this.chunk(undefined, text)
  }

  reasoning(text: string): this {
    return this.chunk('reasoning', text)
  }

  /** A table, a chart or any other item. One with an earlier item's `id` replaces it, or with `append` grows it. */
  item(type: string, data: unknown, options?: { id?: string; append?: boolean }): this {
    if (['text', 'reasoning', 'file'].includes(type)) throw new TypeError(`An item cannot be ${type}. Call ${type}().`)
    return this.chunk('json', JSON.stringify({ type, data, ...options }))
  }

  file(name: string, content: string | Uint8Array, mimeType = 'application/octet-stream'): this {
    return this.chunk('file', content, { name, mime_type: mimeType })
  }

  /** Asks the user, and resolves with the first answer, or with `undefined` after `expireQuestion()`. */
  ask<Value = unknown>(id: string, data: unknown = null): Promise<Value | undefined> {
    return this.questions.ask(id, data) as Promise<Value | undefined>
  }

  /** Answers a question as another device does. */
  answer(id: string, value: unknown): this {
    this.questions.answer(id, value, this.ended)
    return this
  }

  /** Closes the open question as its time limit does. */
  expireQuestion(): this {
    this.questions.close()
    return this
  }

  complete(result?: unknown): this {
    return this.output({ type: 'completed', progress: 100, result })
  }

  fail(code: ServerErrorCode = 'CLIP_FAILED', options?: FailureOptions): this {
    return this.output({ type: 'error', error: new Failure(code, options).error })
  }

  /** Ends it as a cancel from any tab or device does. */
  cancel(): this {
    if (this.ended) return this
    const { error } = new Failure('CLIP_CANCELLED', { message: 'The job was cancelled.' })
    this.frame({ type: 'error', error })
    this.cancelled = true
    return this
  }

  /** Any frame of the protocol. `clip_id`, `seq` and `timestamp` are filled in. */
  frame(frame: Message): this {
    if (this.cancelled) return this
    if (this.ended) throw new Error(`The clip ${this.id} has ended. Call complete() or fail() last, and only once.`)
    this.log.append({ clip_id: this.id, ...frame })
    this.log.ended = frame.type === 'completed' || frame.type === 'error'
    this.isProcessing ||= frame.type === 'processing' || frame.type === 'streaming'
    return this
  }

  /** A clip stays queued until the test plays its first step. */
  private output(frame: Message): this {
    if (!this.isProcessing) this.frame({ type: 'processing' })
    return this.frame(frame)
  }

  /** A chunk of text has no `kind`. */
  private chunk(kind: ChunkKind | undefined, content: string | Uint8Array, first?: Message): this {
    const bytes = typeof content === 'string' ? new TextEncoder().encode(content) : content
    if (bytes.length === 0 && kind !== 'file') return this
    for (let at = 0; at === 0 || at < bytes.length; at += FRAME_BYTES) {
      const chunk = base64(bytes.subarray(at, at + FRAME_BYTES))
      const more = (kind === 'json' || kind === 'file') && at + FRAME_BYTES < bytes.length
      const fields = { ...(more && { more }), ...(at === 0 && first) }
      this.output({ type: 'streaming', chunk_id: ++this.chunks, chunk, kind, ...fields })
    }
    return this
  }
}
