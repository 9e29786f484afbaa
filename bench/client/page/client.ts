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
  settle: isCached ? untilCacheRests : undefined,
  async cleanUp() {
    if (isCached && job.textLength === undefined) await checkCache()
    await client.clear()
  },
  wasmBytes: async () => (await client.inspect()).wasmBytes,
}

export function viewOf({ status, error, text, chunks }: ClipState, start: View['start']): View {
  const file = chunks[0]?.type === 'file' ? (chunks[0].data as FileData).blob : undefined
  return { start, isDone: status === 'completed', error, text, items: chunks, file }
}

/** The engine reads a clip's row again half a second after it has written the clip. */
const FOLLOW_UP_MS = 600

/** Counts the transactions under way, since asking the client would add work that a page does not do. */
let openTransactions = 0
const { transaction } = IDBDatabase.prototype
IDBDatabase.prototype.transaction = function (...values) {
  const opened = transaction.apply(this, values)
  openTransactions++
  for (const name of ['complete', 'abort']) opened.addEventListener(name, () => openTransactions--)
  return opened
}

async function untilCacheRests(): Promise<void> {
  do await sleep(FOLLOW_UP_MS)
  while (openTransactions)
}

async function checkCache(): Promise<void> {
  const clips = await client.clips()
  const isWhole = clips.length > 0 && clips.every(({ status }) => status === 'completed')
  if (!isWhole || client.cacheStatus !== 'ready')
    throw new Error(`The cache lacks the job, and is ${client.cacheStatus}.`)
}
