// Reads the same bytes and throws them away. Its result is their number.
import { enter } from './harness'
import { readJob } from './request'
import { job } from './steps'
import { useFrames, type Reader } from './use-frames'

const read: Reader = async (changed) => {
  let count = 0
  await readJob(job, (bytes) => (count += bytes.length))
  changed(() => ({ text: String(count) }))
}

/** Looks at each event's data, and no more. */
const readEvents: Reader = async (changed) => {
  const source = new EventSource('/api/v1/clip/stream')
  await new Promise<void>((resolve) => {
    source.onmessage = ({ data }: MessageEvent<string>) => data.includes('"completed"') && resolve()
  })
  source.close()
  changed(() => ({ text: 'completed' }))
}

enter({ useView: () => useFrames(job.client === 'floor-eventsource' ? readEvents : read) })
