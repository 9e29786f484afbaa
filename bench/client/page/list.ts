// A list of the user's clips appears, from the real server. Another device has started them.
import { useClips } from 'paperclip-client/react'
import { useState } from 'react'
import { client } from './client'
import { enter } from './harness'
import { paperclip } from './paperclip-contender'
import { job } from './steps'

enter({
  ...paperclip,
  async prepare() {
    client.preload()
    await Promise.all([fetch('/api/cue'), paperclip.prepare?.()])
  },
  useView() {
    const [isOpen, setIsOpen] = useState(false)
    const clips = useClips(isOpen ? { from: 'server', tag: job.clipId, limit: job.count } : {})
    const isDone = clips.length === job.count && clips.every(({ status }) => status === 'completed')
    return { start: () => setIsOpen(true), isDone, text: isDone ? 'listed' : '' }
  },
})
