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

enter({ useView: () => useFrames(read) })
