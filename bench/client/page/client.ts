// The page's Paperclip client, and what all pages with one have in common.
import { createClient, type ClipState, type FileData } from 'paperclip-client'
import { loadWasm } from '../../../js/bridge/load'
import { job, sleep, type Steps, type View } from './steps'

const isCached = job.client.includes('cached')

/** Each run has a scope of its own, so its cache starts empty. */
export const client = createClient({
  baseUrl: job.server,
  scope: isCached ? job.clipId : undefined,
  transport: job.client === 'eventsource' ? 'eventsource' : 'fetch',
})

export const clientSteps: Steps = {
  // A mounted hook has begun this load.
  prepare: () => loadWasm(),
  settle: isCached ? untilCached : undefined,
  cleanUp: () => client.clear(),
  wasmBytes: async () => (await client.inspect()).wasmBytes,
}

export function viewOf({ status, error, text, chunks }: ClipState, start: View['start']): View {
  const file = chunks[0]?.type === 'file' ? (chunks[0].data as FileData).blob : undefined
  return { start, isDone: status === 'completed', error, text, items: chunks, file }
}

/** Resolves once all clips are whole in IndexedDB. Asking costs time too, so it waits first. */
async function untilCached(): Promise<void> {
  for (;;) {
    await sleep(100)
    const clips = await client.clips()
    if (clips.length && clips.every(({ status }) => status === 'completed')) return
    if (client.cacheStatus !== 'ready') throw new Error(`The cache is ${client.cacheStatus}.`)
  }
}
