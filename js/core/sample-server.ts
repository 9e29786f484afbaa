/** A server in memory, which answers any start with a few tokens. The job that warms up a page runs against it. */

import type { ClientOptions } from '../options'

export const SAMPLE_CLIP_ID = 'clp_warm-up'
const TOKENS = 8

/** With a host of its own, its client cannot take one of the page's connection permits. */
export const SAMPLE_SERVER = { baseUrl: 'http://warm-up.invalid', fetch: answerTo } satisfies ClientOptions

/** The answer, and each part of it, comes in a task of its own, so that no task is long on a slow phone. */
const nextTask = (): Promise<void> => new Promise((resolve) => setTimeout(resolve))

async function answerTo(url: string): Promise<Response> {
  await nextTask()
  const headers = { 'paperclip-protocol': '1.2' }
  if (url.endsWith('/hello')) return new Response(JSON.stringify({ version: '1.2' }), { headers })
  const tokens = Array.from({ length: TOKENS }, (_, index) => ({
    type: 'streaming',
    chunk_id: index + 1,
    chunk: 'w6k=',
  }))
  const frames = [{ type: 'handshake', attempt: 1 }, ...tokens, { type: 'completed', progress: 100 }]
  const events = frames.map((frame, index) => {
    const data = JSON.stringify({ clip_id: SAMPLE_CLIP_ID, seq: index + 1, ...frame, timestamp: 1 })
    return `id: ${index + 1}:0\ndata: ${data}\n\n`
  })
  const sync = `event: sync\ndata: ${JSON.stringify({ stream: SAMPLE_CLIP_ID, epoch: '0', from: 1, head: 1 })}\n\n`
  const parts = [sync, events.shift(), events.splice(0, TOKENS).join(''), ...events]
  const body = new ReadableStream({
    type: 'bytes',
    async pull(controller) {
      await nextTask()
      if (parts.length) controller.enqueue(new TextEncoder().encode(parts.shift()))
    },
  })
  return new Response(body, { headers: { ...headers, 'content-type': 'text/event-stream' } })
}
