// A chat's turn is a job too. The worker holds the model's stream, so an answer goes on when the server restarts.
import { createAnthropic } from '@ai-sdk/anthropic'
import { createOpenAICompatible } from '@ai-sdk/openai-compatible'
import { APICallError, convertToModelMessages, RetryError, streamText, toUIMessageStream } from 'ai'
import type { LanguageModel, UIMessage } from 'ai'
import { JobError, type Job } from 'paperclip-client/worker'

/** Gives the model of that name. */
export type ModelProvider = (name: string) => LanguageModel

/** `url` is what `--upstream` takes for that kind. */
export function connectProvider(kind: string | undefined, url: string, apiKey: string | undefined): ModelProvider {
  const baseURL = url.trim().replace(/\/+$/, '')
  switch (kind?.trim().toLowerCase()) {
    case 'openai':
      return createOpenAICompatible({ name: 'openai', baseURL, apiKey })
    case 'anthropic':
      return createAnthropic({ baseURL: `${baseURL.replace(/\/v1$/, '')}/v1`, apiKey: apiKey ?? '' })
    default:
      throw new Error('Set PAPERCLIP_UPSTREAM_KIND to openai or anthropic.')
  }
}

export async function chat(job: Job, provider: ModelProvider | undefined): Promise<void> {
  if (!provider)
    throw new JobError('No model is connected to this demo.', {
      suggestion: 'Reload the page to see how to connect one.',
    })
  const { messages, modelName } = job.input as { messages: UIMessage[]; modelName: string }
  let failure: Error | undefined
  const result = streamText({
    model: provider(modelName),
    messages: await convertToModelMessages(messages),
    abortSignal: job.signal,
    onError: ({ error }) => void (failure = error as Error),
  })
  try {
    await job.pipe(toUIMessageStream({ stream: result.stream }))
  } catch (error) {
    job.signal.throwIfAborted()
    // The provider's own words can hold a key or an address, so they go only to the log.
    failure ??= error as Error
    console.error('The model failed:', failure.message ?? failure, failure.cause ?? '')
    const [message, suggestion] = explain(failure)
    throw new JobError(message, { suggestion })
  }
  // A stream that a limit, a filter or a lost connection ends would otherwise pass for a whole answer.
  const reason = await result.finishReason
  if (reason === 'stop') return
  const message = reason === 'length' ? 'The answer reached the length limit of its model.' : 'The answer was cut off.'
  throw new JobError(message, { suggestion: 'Ask the model to go on, or try again.' })
}

function explain(error: Error): [message: string, suggestion: string] {
  const cause = RetryError.isInstance(error) ? error.lastError : error
  switch (APICallError.isInstance(cause) && cause.statusCode) {
    case undefined:
      return ['The model cannot be reached.', 'Check that it is running.']
    case 401:
    case 403:
      return ['The model refused the key.', 'Start the demo again with another PAPERCLIP_UPSTREAM_KEY.']
    case 404:
      return ['There is no model of that name.', 'Check its spelling.']
    case 429:
      return ['The model is busy, or its quota is used up.', 'Wait a while, and try again.']
    default:
      return ['The model could not finish its answer.', 'The terminal that runs the demo says why.']
  }
}
