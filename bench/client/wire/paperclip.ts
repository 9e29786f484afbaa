// Frames as paperclip-server writes them, key for key.
import { randomUUID } from 'node:crypto'
import type { Work } from '../work'
import { eventStream, TIMESTAMP, type Answer } from './answer'

const EPOCH = '70cb2ec396'
const FRAME_BYTES = 48 * 1024

/** Stands for the clip's id until `withClipId`. */
const BLANK_ID = 'clp_00000000-0000-4000-8000-000000000000'

const VERSION = '1.2'

/** By this a client tells the server's own answers from a gateway's. */
export const PROTOCOL_HEADER = { 'paperclip-protocol': VERSION }

export const HELLO = { version: VERSION, time: TIMESTAMP, heartbeat_ms: 10_000, max_streams: 64, limits: {} }

interface Chunk {
  bytes: Buffer
  fields?: { span?: number } & Record<string, unknown>
}

export function paperclipAnswer(work: Work): Answer {
  const { tokens, paceMs } = work
  const answer = answerOf(work, chunksOf(work))
  if (!tokens || !paceMs) return answer
  return { ...answer, atReaderPace: (readerPaceMs) => answerOf(work, gathered(tokens, readerPaceMs / paceMs)) }
}

function answerOf(work: Work, chunks: Iterable<Chunk>): Answer {
  const { paceMs } = work
  const [stringify, end] = work.isPython ? [pythonJson, '\r\n'] : [JSON.stringify, '\n']
  const events: string[] = []
  const lastSeqs: number[] = []
  let [seq, chunkId] = [1, 1]
  const add = (fields: object, span = 1): void => {
    const frame = stringify({ clip_id: BLANK_ID, seq, ...fields, timestamp: TIMESTAMP + seq })
    events.push(`id: ${(seq += span) - 1}:${EPOCH}${end}data: ${frame}${end}${end}`)
    lastSeqs.push(seq - 1)
  }
  add({ type: 'handshake', version: VERSION, attempt: 1 })
  for (const { bytes, fields } of chunks) {
    add({ type: 'streaming', chunk_id: chunkId, chunk: bytes.toString('base64'), ...fields }, fields?.span)
    chunkId += fields?.span ?? 1
  }
  add({ type: 'completed', progress: 100 })
  const sync = stringify({ stream: BLANK_ID, epoch: EPOCH, from: 1, head: work.isBacklog ? seq - 1 : 1 })
  const answer = eventStream([`event: sync${end}data: ${sync}${end}${end}`, ...events], paceMs, PROTOCOL_HEADER)
  // A merged frame is due when its last token is.
  return paceMs ? { ...answer, dueMs: [0, ...lastSeqs].map((lastSeq) => lastSeq * paceMs) } : answer
}

export const newClipId = (): string => `clp_${randomUUID()}`

/** Ids are all of one length, so they are written over a copy's bytes. */
export function withClipId(answer: Answer, clipId: string): Answer {
  const pieces = answer.pieces.map((original) => {
    const piece = Buffer.from(original)
    for (let at = 0; (at = piece.indexOf(BLANK_ID, at)) >= 0;) at += piece.write(clipId, at)
    return piece
  })
  const { headers, atReaderPace } = answer
  return {
    ...answer,
    pieces,
    headers: { ...headers, 'x-clip-id': clipId },
    atReaderPace: atReaderPace && ((readerPaceMs) => withClipId(atReaderPace(readerPaceMs), clipId)),
  }
}

function* chunksOf({ tokens = [], items = [], file, isBacklog }: Work): Generator<Chunk> {
  yield* isBacklog ? merged(tokens) : tokens.map((bytes) => ({ bytes }))
  for (const item of items) yield { bytes: Buffer.from(JSON.stringify(item)), fields: { kind: 'json' } }
  for (let start = 0; file && start < file.length; start += FRAME_BYTES) {
    const about = start === 0 && { name: 'result.bin', mime_type: 'application/octet-stream', size: file.length }
    const more = start + FRAME_BYTES < file.length && { more: true }
    yield { bytes: file.subarray(start, start + FRAME_BYTES), fields: { kind: 'file', ...more, ...about } }
  }
}

function* merged(tokens: Buffer[]): Generator<Chunk> {
  for (let start = 0, end = 0; start < tokens.length; start = end) {
    for (let size = 0; end < tokens.length && (size += tokens[end]!.length) <= FRAME_BYTES;) end++
    yield joined(tokens.slice(start, end))
  }
}

/** The first token goes at once. After it, all that come within one wait of the reader's go together. */
function* gathered(tokens: Buffer[], tokensPerWait: number): Generator<Chunk> {
  for (let start = 0, end = 1; start < tokens.length; start = end, end += Math.ceil(tokensPerWait)) {
    yield joined(tokens.slice(start, end))
  }
}

function joined(tokens: Buffer[]): Chunk {
  return { bytes: Buffer.concat(tokens), fields: tokens.length > 1 ? { span: tokens.length } : undefined }
}

function pythonJson(flat: object): string {
  const entries = Object.entries(flat).sort(([a], [b]) => (a < b ? -1 : 1))
  return `{${entries.map(([key, value]) => `"${key}": ${JSON.stringify(value)}`).join(', ')}}`
}
