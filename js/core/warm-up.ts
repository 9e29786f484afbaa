/**
 * Chromium and Safari compile a function when it is first called, which is half of what a small first job costs. So an
 * idle page runs a job of a few tokens beforehand, in a client of its own that has no network and stores nothing.
 */

import type { CacheStrategy, ClientOptions } from '../options'
import type { ClipObserver } from './clip-observer'
import type { Runtime } from './runtime'
import { SAMPLE_CLIP_ID, SAMPLE_SERVER } from './sample-server'
import type { ClipState } from './types'

/** It is passed in, since a bundler would cut the page's code in two if this imported it. */
type ClientClass = new (options: ClientOptions) => {
  observeClip(options: { key: string }): ClipObserver
  clips(): Promise<unknown>
  dispose(): void
}

/** A job that has not ended by then is dropped, before its connection would take a lock. */
const LIFETIME_MS = 150

let hasRun = false

/** Does nothing if the page's own `runtime` has found work by then. */
export function warmUpWhenIdle(runtime: Runtime, Client: ClientClass): void {
  // Only a real browser has both, and the timers of this job would disturb a test.
  if (typeof document === 'undefined' || typeof Worker === 'undefined') return
  // Safari has no idle callback.
  const whenIdle = globalThis.requestIdleCallback ?? setTimeout
  whenIdle(() => {
    const core = runtime.bridge.engine?.core
    // After a reload, a key is about to bring its clip, which this job must not delay.
    if (core?.isRestoringKey()) return warmUpWhenIdle(runtime, Client)
    if (hasRun || core?.inspect().streams.length !== 0) return
    hasRun = true
    void runSampleJob(Client, runtime.strategy, new Promise((resolve) => setTimeout(resolve, LIFETIME_MS)))
  })
}

/** Resolves with the job's last state. The job is waited for only until `timeout` resolves. */
export async function runSampleJob(
  Client: ClientClass,
  cacheStrategy: CacheStrategy,
  timeout: Promise<unknown>,
): Promise<ClipState> {
  const client = new Client({ ...SAMPLE_SERVER, cacheStrategy, isSample: true })
  const observer = client.observeClip({ key: 'sample' })
  const unsubscribe = observer.subscribe(observer.getSnapshot)
  const { done } = observer.startClip({ clip_id: SAMPLE_CLIP_ID, model: '', messages: [] })
  await Promise.race([done, timeout])
  // Listing the clip reads its row, as the cache does after each job.
  await client.clips().catch(() => {})
  unsubscribe()
  client.dispose()
  return observer.getSnapshot()
}
