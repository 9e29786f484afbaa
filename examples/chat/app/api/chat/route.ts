import { createOpenAICompatible } from '@ai-sdk/openai-compatible'
import { convertToModelMessages, createUIMessageStreamResponse, isStepCount, streamText, toUIMessageStream } from 'ai'
import { currentUser } from '../../../lib/session'
import { toolsFor, type ChatMessage } from '../../../lib/tools'

const provider = createOpenAICompatible({
  name: 'provider',
  baseURL: process.env.MODEL_URL ?? 'http://127.0.0.1:8080/v1',
  apiKey: process.env.MODEL_KEY,
})

export async function POST(request: Request): Promise<Response> {
  const user = await currentUser()
  if (!user) return new Response('Please sign in again.', { status: 401 })

  const { messages } = (await request.json()) as { messages: ChatMessage[] }
  const tools = toolsFor(user)
  const { stream } = streamText({
    model: provider(process.env.MODEL_NAME ?? 'default'),
    messages: await convertToModelMessages(messages, { ignoreIncompleteToolCalls: true }),
    tools,
    toolApproval: { sendFeedback: 'user-approval' },
    stopWhen: isStepCount(5),
    abortSignal: request.signal,
  })
  return createUIMessageStreamResponse({ stream: toUIMessageStream({ stream, tools, originalMessages: messages }) })
}
