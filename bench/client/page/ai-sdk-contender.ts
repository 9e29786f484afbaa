import { useChat } from '@ai-sdk/react'
import type { Contender } from './harness'
import { PROMPT } from './request'
import { isReloaded, job } from './steps'

export const aiSdk: Contender = {
  useView() {
    const { messages, status, error, sendMessage } = useChat({ id: job.clipId, throttle: 50, resume: isReloaded })
    const part = messages.find(({ role }) => role === 'assistant')?.parts.find((part) => part.type === 'text')
    const isDone = status === 'ready' && part?.state === 'done'
    return { start: () => sendMessage({ text: PROMPT }), isDone, error, text: part?.text }
  },
}
