// The other side of the real server: the workers' code, and whoever publishes messages.
import { createHash } from 'node:crypto'
import { createClient } from 'paperclip-client'
import type { Job as WorkerJob } from 'paperclip-client/worker'
import { channelOf, sessionIdOf, type Job } from './page/job'
import { TIMESTAMP } from './wire/answer'
import { tokenTexts, type Item, type Work } from './work'

const POSTS_AT_ONCE = 8

export const hashOf = (bytes: Uint8Array): string => createHash('sha256').update(bytes).digest('hex')

export async function hashAttachment(job: WorkerJob): Promise<void> {
  await job.text(hashOf(await job.files[0]!.bytes()))
}

export async function writeTokens(job: WorkerJob, work: Work): Promise<void> {
  for (const text of tokenTexts(work)) await job.text(text)
}

/** Asks with each token, and writes the answer. */
export async function askTokens(job: WorkerJob, work: Work): Promise<void> {
  const answers = []
  for (const [index, text] of tokenTexts(work).entries()) answers.push(await job.ask<string>(`q${index}`, text))
  await job.text(answers.join(''))
}

export function publishToSession(job: Job, work: Work): Promise<void> {
  const envelope = { paperclip_id: sessionIdOf(job), timestamp: TIMESTAMP, version: '1.2' }
  return postAll(`${job.server}/api/agent/publish`, work, (payload) => ({ ...envelope, payload }))
}

export function publishToChannel(job: Job, work: Work): Promise<void> {
  const channel = channelOf(job)
  return postAll(`${job.server}/api/v1/clip/channels/${channel}/messages`, work, ({ type, data }, index) => {
    return { channel, type, from: 'publisher', sequence_id: index + 1, timestamp: TIMESTAMP, payload: data }
  })
}

async function postAll(
  url: string,
  { items = [] }: Work,
  bodyOf: (item: Item, index: number) => object,
): Promise<void> {
  const waiting = items.entries()
  const post = async (): Promise<void> => {
    for (const [index, item] of waiting) {
      const body = JSON.stringify(bodyOf(item, index))
      const response = await fetch(url, { method: 'POST', headers: { 'content-type': 'application/json' }, body })
      const answer = await response.text()
      if (!response.ok) throw new Error(`${url}: ${answer}`)
    }
  }
  await Promise.all(Array.from({ length: POSTS_AT_ONCE }, post))
}

/** Runs the row's jobs to their end, as another device would. Their tag is the run's id. */
export async function startJobs({ server, count = 0, clipId }: Job): Promise<void> {
  const client = createClient({ baseUrl: server })
  const start = (): Promise<unknown> => client.startClip({ model: 'bench', messages: [], tags: [clipId] }).done
  await Promise.all(Array.from({ length: count }, start))
  client.dispose()
}
