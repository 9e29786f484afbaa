import { fetchServerSentEvents, useChat } from '@tanstack/ai-react'
import { enter } from './harness'
import { PROMPT } from './request'
import { job } from './steps'

const connection = fetchServerSentEvents('/api/chat')

/** It has no throttle, and by default it updates for every token. This is the AI SDK's 50 ms in its terms. */
let lastUpdate = -Infinity
const chunkStrategy = {
  shouldEmit(): boolean {
    const now = performance.now()
    if (now - lastUpdate < 50) return false
    lastUpdate = now
    return true
  },
}

enter({
  useView() {
    const { messages, isLoading, error, sendMessage } = useChat({
      connection,
      threadId: job.clipId,
      streamProcessor: { chunkStrategy },
    })
    const part = messages[1]?.parts.find((part) => part.type === 'text')
    return { start: () => sendMessage(PROMPT), isDone: !isLoading && !!part, error, text: part?.content }
  },
})
