import { tokenTexts, type Work } from '../work'

/** A response that is ready before its request comes, so that the server takes no time from the browser. */
export interface Answer {
  headers: Record<string, string>
  /** One piece, or one for each frame if the work is paced. */
  pieces: Buffer[]
  /** When each piece is written, in ms after the request. Without it they are all written at once. */
  dueMs?: number[]
  /** Written once the run is over. Until then the response stays open. */
  ending?: string
  /** What the server sends instead to a reader that asks for `pace_ms`. */
  atReaderPace?: (readerPaceMs: number) => Answer
}

export function eventStream(events: string[], paceMs?: number, headers: Record<string, string> = {}): Answer {
  const pieces = events.map((event) => Buffer.from(event))
  return {
    headers: { 'content-type': 'text/event-stream', 'cache-control': 'no-cache, no-transform', ...headers },
    pieces: paceMs ? pieces : [Buffer.concat(pieces)],
    dueMs: paceMs ? pieces.map((_, index) => index * paceMs) : undefined,
  }
}

/** The work with no protocol around it. */
export function rawAnswer({ tokens, items, file }: Work): Answer {
  return { headers: {}, pieces: [file ?? (tokens ? Buffer.concat(tokens) : Buffer.from(JSON.stringify(items)))] }
}

/** What a worker sends the real server. */
export function workerAnswer(work: Work): Answer {
  const [lines, done] = [tokenTexts(work).map((text) => `${JSON.stringify({ text })}\n`), '{"done":true}\n']
  const headers = { 'content-type': 'application/x-ndjson' }
  if (work.isUnfinished) return { ...eventStream(lines, work.paceMs, headers), ending: done }
  return eventStream([...lines, done], work.paceMs, headers)
}

export const TIMESTAMP = 1_798_878_000_000
