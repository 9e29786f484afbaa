import { tool, type InferUITools, type UIDataTypes, type UIMessage } from 'ai'
import { z } from 'zod'

export function toolsFor(user: string) {
  return {
    countWords: tool({
      description: 'Counts the words of a text.',
      inputSchema: z.object({ text: z.string() }),
      execute: ({ text }) => text.match(/\S+/g)?.length ?? 0,
    }),
    // It has no `execute`, so the browser runs it.
    getTimeZone: tool({
      description: "Gives the user's time zone.",
      inputSchema: z.object({}),
      outputSchema: z.string(),
    }),
    sendFeedback: tool({
      description: "Writes the user's feedback to the log of the people who run this app.",
      inputSchema: z.object({ text: z.string() }),
      execute({ text }) {
        console.log('Feedback:', JSON.stringify({ user, text }))
        return 'Sent.'
      },
    }),
  }
}

export type ChatMessage = UIMessage<unknown, UIDataTypes, InferUITools<ReturnType<typeof toolsFor>>>
