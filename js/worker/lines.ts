import { JobError } from './errors'

/** A multiple of three, so that each piece of a file is whole base64. */
const FILE_PIECE_BYTES = 48 * 1024

export type FileContent = Uint8Array | ArrayBuffer | string

/** The lines that carry a file. */
export function fileLines(name: string, type: string, content: FileContent): object[] {
  const bytes = bytesOf(content)
  const lines = []
  for (let start = 0; start === 0 || start < bytes.length; start += FILE_PIECE_BYTES) {
    const end = start + FILE_PIECE_BYTES
    const file = btoa(String.fromCharCode(...bytes.subarray(start, end)))
    lines.push({ file, name, mime_type: type, more: end < bytes.length })
  }
  return lines
}

function bytesOf(content: FileContent): Uint8Array {
  if (typeof content === 'string') return new TextEncoder().encode(content)
  if (ArrayBuffer.isView(content)) return new Uint8Array(content.buffer, content.byteOffset, content.byteLength)
  if (content instanceof ArrayBuffer) return new Uint8Array(content)
  throw new TypeError('job.file(name, type, bytes) takes a Uint8Array, an ArrayBuffer or a string as its bytes.')
}

/** The line for one piece of a piped stream. The server maps the AI SDK's chunks, as it does a chat route's. */
export function pipedLine(piece: unknown): object {
  if (typeof piece === 'string') return { text: piece }
  const { type, errorText, delta } = Object(piece) as Record<string, unknown>
  // The SDK's `fullStream` has parts of the same types, whose deltas have `text` and whose errors have `error`.
  const isOtherStream =
    ((type === 'text-delta' || type === 'reasoning-delta') && typeof delta !== 'string') ||
    (type === 'error' && typeof errorText !== 'string') ||
    (type === 'start-step' && 'request' in (piece as object))
  if (typeof type !== 'string' || isOtherStream) {
    throw new TypeError(
      "job.pipe() takes a stream of strings, or of the AI SDK's UI message chunks. " +
        "Pass the SDK's `textStream` or `toUIMessageStream()`, or send bytes through a TextDecoderStream.",
    )
  }
  // Its words are meant for the user. It is thrown, so that the step around it is not stored as done.
  if (type === 'error') throw new JobError(errorText as string)
  return { ui_chunk: piece }
}

/** The line that fails a job. Only a `JobError` is shown, since any other message may hold a secret. */
export function errorLine(error: unknown): object {
  if (!(error instanceof JobError)) return { error: { code: 'CLIP_FAILED', message: 'The job failed.' } }
  const { message, reason, suggestion, details } = error
  return { error: { code: 'CLIP_FAILED', message, reason, suggestion, details } }
}
