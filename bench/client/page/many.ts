// One page starts many jobs at once, and reads each to its end. All have the same text.
import { client } from './client'
import { enter } from './harness'
import { paperclip } from './paperclip-contender'
import { requestOf } from './request'
import { job } from './steps'
import { useFrames, type Reader } from './use-frames'

const read: Reader = async (changed) => {
  const start = () => client.startClip({ ...requestOf(job), clip_id: undefined }).done
  const states = await Promise.all(Array.from({ length: job.count! }, start))
  const error = states.find((state) => state.error)?.error
  changed(() => ({ error, text: [...new Set(states.map(({ text }) => text))].join() }))
}

client.preload()
enter({ ...paperclip, useView: () => useFrames(read) })
