import { APICallError, type UIMessageChunk } from 'ai'
import { PaperclipError, type ClipHandle, type Delta } from '..'
import { ChunkQueue } from './chunks'

export interface AnswerHooks {
  /** Gives the chunk to pass on in this one's place, or nothing. */
  beforeChunk?(chunk: UIMessageChunk): UIMessageChunk | undefined | Promise<UIMessageChunk | undefined>
  /** The last chunk has been taken. What it throws ends the stream. */
  beforeEnd?(): void | Promise<void>
}

/** The SDK takes this as a stop, and shows no error. */
export function stopped(): Error {
  return new DOMException('The answer was stopped.', 'AbortError')
}

/** A turn's answer from its start. Cancelling the stream leaves the job running. */
export function answerStream(clip: ClipHandle, hooks: AnswerHooks = {}): ReadableStream<UIMessageChunk> {
  const chunks = readAnswer(clip, hooks)
  return new ReadableStream(
    {
      async pull(controller) {
        const { done, value } = await chunks.next()
        if (done) controller.close()
        else controller.enqueue(value)
      },
      cancel: () => void chunks.return().catch(() => {}),
    },
    { highWaterMark: 0 },
  )
}

async function* readAnswer(clip: ClipHandle, hooks: AnswerHooks): AsyncGenerator<UIMessageChunk, void> {
  const queue = new ChunkQueue()
  let end: { error?: unknown } | undefined
  let wake = (): void => {}
  // This runs ahead of the SDK, so that deltas which arrive together become one chunk.
  const gather = async (): Promise<void> => {
    for await (const delta of deltasOf(clip)) {
      if (end) return
      queue.add(delta)
      wake()
    }
    if (clip.getSnapshot().status === 'cancelled') throw stopped()
    queue.endOwnPart()
  }
  void gather()
    .then(
      () => (end = {}),
      (error: unknown) => (end = { error }),
    )
    .then(() => wake())

  try {
    while (!end || !queue.isEmpty) {
      if (queue.isEmpty) await new Promise<void>((resolve) => (wake = resolve))
      for (const chunk of queue.take()) {
        const passed = hooks.beforeChunk ? await hooks.beforeChunk(chunk) : chunk
        if (passed) yield passed
      }
    }
    await hooks.beforeEnd?.()
    if (end.error) throw asSdkError(end.error)
  } finally {
    end ??= {}
  }
}

/** A server that restarts before it has called the route has lost the cookie. Nothing has run, so this retries. */
async function* deltasOf(clip: ClipHandle): AsyncGenerator<Delta, void> {
  try {
    yield* clip
  } catch (error) {
    if (!(error instanceof PaperclipError) || error.reason !== 'HEADERS_LOST') throw error
    clip.retry()
    if (clip.getSnapshot().ended) throw error
    yield* deltasOf(clip)
  }
}

/** A route's refusal becomes the error that `DefaultChatTransport` throws for it. */
function asSdkError(error: unknown): unknown {
  if (!(error instanceof PaperclipError) || error.reason !== 'ROUTE_REFUSED') return error
  const [{ message }, statusCode] = [error, (error.details as { status?: number } | undefined)?.status]
  return new APICallError({
    message,
    url: '',
    requestBodyValues: undefined,
    statusCode,
    responseBody: message,
    cause: error,
  })
}
