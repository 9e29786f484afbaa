// Durable Streams has no hook for this, so it renders as the plain client does.
import { stream } from '@durable-streams/client'
import { enter } from './harness'
import { job } from './steps'
import { useFrames, type Reader } from './use-frames'

const read: Reader = async (changed) => {
  const { clipId, isBacklog } = job
  const url = `${location.origin}/api/streams/${clipId}${isBacklog ? '' : '?follow'}`
  const response = await stream<{ delta: string }>({ url, live: !isBacklog && 'sse', warnOnHttp: false })
  let text = job.client === 'durable-text' ? await response.text() : ''
  const view = (): { text: string } => ({ text })
  if (text) return changed(view)
  await new Promise<void>((resolve, reject) => {
    response.closed.catch(reject)
    response.subscribeJson(({ items, streamClosed }) => {
      for (const { delta } of items) text += delta
      changed(view)
      if (streamClosed) resolve()
    })
  })
}

enter({ useView: () => useFrames(read) })
