// What `useChat` and `usePaperclipChat` have in common.
import { PROMPT } from './request'
import type { View } from './steps'

export const THROTTLE_MS = 50

interface Chat {
  messages: { role: string; parts: { type: string; text?: string; state?: string }[] }[]
  status: string
  error: unknown
  sendMessage(message: { text: string }): unknown
}

export function chatView({ messages, status, error, sendMessage }: Chat): View {
  const part = messages.find(({ role }) => role === 'assistant')?.parts.find((part) => part.type === 'text')
  const isDone = status === 'ready' && part?.state === 'done'
  return { start: () => sendMessage({ text: PROMPT }), isDone, error, text: part?.text }
}
