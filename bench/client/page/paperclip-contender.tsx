import type { ClipState } from 'paperclip-client'
import { PaperclipProvider, useClipState } from 'paperclip-client/react'
import type { ReactNode } from 'react'
import { client, clientSteps, viewOf } from './client'
import type { Contender } from './harness'
import { requestOf } from './request'
import { job } from './steps'

const key = 'job'
const subscribers = job.client === 'select' && Array.from({ length: 200 }, (_, index) => <Status key={index} />)

function Status(): ReactNode {
  return <i hidden>{useClipState({ key, select: (state: ClipState) => state.status }).state}</i>
}

export const paperclip: Contender = {
  ...clientSteps,
  wrap: (children) => (
    <PaperclipProvider client={client}>
      {children}
      {subscribers}
    </PaperclipProvider>
  ),
  useView() {
    const { state, startClip } = useClipState({ key })
    return viewOf(state, () => startClip(requestOf(job)))
  },
}
