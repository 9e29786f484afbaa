/**
 * Chromium compiles each of the module's functions when it is first called, which is half of what a small first job
 * costs. So a page that is idle runs a job of a few tokens beforehand, in an engine of its own with no network or cache.
 */

import { createEngine, type Engine, type EngineListener } from './host'

const ID = 'clp_warm-up'
const TOKENS = 8
/** A job that has not ended by then is dropped, before its connection would take a lock. */
const LIFETIME_MS = 150

let hasRun = false

/** Does nothing if the page's own `engine` has found work by then. */
export function warmUpWhenIdle(engine: () => Engine | undefined): void {
  // Neither Node nor Safari has this, and neither needs the job.
  globalThis.requestIdleCallback?.(() => {
    // After a reload, a key is about to bring its clip, which this job must not delay.
    if (engine()?.core.isRestoringKey()) return warmUpWhenIdle(engine)
    if (hasRun || engine()?.core.inspect().streams.length !== 0) return
    hasRun = true
    const { core } = runSampleJob({ handleEvent() {}, handleContent() {}, signingKeyOf: () => undefined })
    setTimeout(() => core.close(), LIFETIME_MS)
  })
}

export function runSampleJob(listener: EngineListener): Engine {
  // With a host of its own it cannot take one of the page's connection permits.
  const engine = createEngine({ baseUrl: 'http://warm-up.invalid', fetch: answerTo }, listener)
  const json = { clip_id: ID, model: '', messages: [] }
  engine.start({ json, blobs: new Map(), summary: json }, { isCached: false, autoRetry: false })
  engine.core.command({ watch: ID })
  return engine
}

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
    return `id: ${index + 1}:0\ndata: ${JSON.stringify({ clip_id: ID, seq: index + 1, ...frame, timestamp: 1 })}\n\n`
  })
  const sync = `event: sync\ndata: ${JSON.stringify({ stream: ID, epoch: '0', from: 1, head: 1 })}\n\n`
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
