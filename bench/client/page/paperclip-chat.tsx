import { usePaperclipChat } from 'paperclip-client/ai-sdk'
import { PaperclipProvider } from 'paperclip-client/react'
import { chatView, THROTTLE_MS } from './chat-view'
import { client, clientSteps } from './client'
import { enter } from './harness'
import { job } from './steps'

enter({
  ...clientSteps,
  wrap: (children) => <PaperclipProvider client={client}>{children}</PaperclipProvider>,
  useView: () => chatView(usePaperclipChat({ id: job.clipId, model: 'chat', throttle: THROTTLE_MS })),
})
