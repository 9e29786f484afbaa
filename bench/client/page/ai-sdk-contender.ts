import { useChat } from '@ai-sdk/react'
import { chatView, THROTTLE_MS } from './chat-view'
import type { Contender } from './harness'
import { isReloaded, job } from './steps'

export const aiSdk: Contender = {
  useView: () => chatView(useChat({ id: job.clipId, throttle: THROTTLE_MS, resume: isReloaded })),
}
