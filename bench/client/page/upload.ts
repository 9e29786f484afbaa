// A file goes to the real server, whose worker answers with its hash.
import { useClipState } from 'paperclip-client/react'
import { client, viewOf } from './client'
import { enter } from './harness'
import { paperclip } from './paperclip-contender'
import { fetchWork, requestOf } from './request'
import { job } from './steps'

let file: File

enter({
  ...paperclip,
  async prepare() {
    file = new File([await (await fetchWork()).blob()], 'input.bin')
    await paperclip.prepare?.()
  },
  useView() {
    const { state, startClip } = useClipState()
    return viewOf(state, () => startClip({ ...requestOf(job), file_attachments: [file] }))
  },
  cleanUp: () => client.remove(job.clipId, { server: true }),
})
