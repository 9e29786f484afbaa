// Messages from the real server into the hooks: as they are published, or all at once after a time offline.
import { usePaperclipEffect, usePaperclipStream } from 'paperclip-client/react'
import { useState } from 'react'
import { client } from './client'
import { enter } from './harness'
import { channelOf, sessionIdOf } from './job'
import { paperclip } from './paperclip-contender'
import { job, sleep, type View } from './steps'

const publishAll = (): Promise<Response> => fetch('/api/cue')
const start = (): unknown => (job.isBacklog ? client.reconnect() : publishAll())

function useSession(): View {
  const { envelopes, error } = usePaperclipStream(sessionIdOf(job))
  const isDone = envelopes.length === job.count
  return { start, isDone, error, items: isDone ? inOrder(envelopes.map(({ payload }) => payload.data)) : undefined }
}

function useChannel(): View {
  const [payloads] = useState<unknown[]>([])
  const [isDone, setIsDone] = useState(false)
  const onMessage = (payload: unknown): void => void (payloads.push(payload) === job.count && setIsDone(true))
  usePaperclipEffect('publisher', 'finding', onMessage, { channel: channelOf(job) })
  return { start, isDone, items: isDone ? inOrder(payloads) : undefined }
}

/** Several are published at a time, so the server decides their order. */
function inOrder(payloads: unknown[]): View['items'] {
  const items = new Array<{ type: string; data: unknown }>(payloads.length)
  for (const data of payloads) items[(data as { invoice: number }).invoice] = { type: 'finding', data }
  return items
}

enter({
  ...paperclip,
  async prepare() {
    // A channel's reader is owed messages only from its first `sync` on.
    while (!(await client.inspect()).streams.some(({ epoch }) => epoch)) await sleep(5)
    if (!job.isBacklog) return
    client.disconnect()
    await publishAll()
  },
  useView: job.client === 'session' ? useSession : useChannel,
})
