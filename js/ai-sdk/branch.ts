import { isToolUIPart, readUIMessageStream, type ChatInit, type UIMessage, type UIMessageChunk } from 'ai'
import type { ClipHandle } from '..'
import { answerStream } from './answer-stream'
import type { TurnCallbacks } from './turn-callbacks'
import { continuedMessage, readTurn } from './turn-request'

/** An answer that has been read to its end. */
export interface Answer<Message> {
  message: Message
  chunks: UIMessageChunk[]
  error?: Error
}

/**
 * A turn that the chat's last one does not include, as when two pages send at once, or a message is sent in mid-answer.
 * Its messages join the conversation at once, and its answer does when it has ended.
 */
export class Branch<Message extends UIMessage> {
  /** Once this has resolved, a failure is in its `error`. */
  readonly answer: Promise<Answer<Message>>
  private readonly messages: Message[]

  /** `shown` is the conversation that it joins. */
  constructor(
    readonly clip: ClipHandle,
    shown: Message[],
  ) {
    const turn = readTurn<Message>(clip.getSnapshot().request)!
    const others = new Map(shown.map((message) => [message.id, message]))
    // An edit keeps a message's id, and each wording has to stay with its own answer.
    this.messages = turn.messages.map((message) =>
      isEdited(message, others.get(message.id)) ? { ...message, id: `${message.id}-${clip.id}` } : message,
    )
    const blank = { id: turn.answerId ?? clip.id, role: 'assistant', parts: [] } as UIMessage as Message
    this.answer = readAnswer(clip, structuredClone(continuedMessage(turn)) ?? blank)
  }

  /** Whether the message that it answers is among these. */
  isAskedIn(messages: Message[]): boolean {
    return messages.some(({ id }) => id === this.messages.at(-1)?.id)
  }

  /** Puts each message that only the branch has after the last one before it that both have. */
  withMessages(shown: Message[]): Message[] {
    const addedAfter = new Map(shown.map(({ id }) => [id, [] as Message[]]))
    const first: Message[] = []
    let added = first
    for (const message of this.messages) {
      if (addedAfter.has(message.id)) added = addedAfter.get(message.id)!
      else added.push(message)
    }
    return [...first, ...shown.flatMap((message) => [message, ...addedAfter.get(message.id)!])]
  }

  /** The answer replaces its own beginning, or else follows the message that it answers. */
  withAnswer(shown: Message[], answer: Message): Message[] {
    if (!answer.parts.length) return shown
    const beginning = shown.find(({ id }) => id === answer.id)
    if (beginning) return shown.map((each) => (each === beginning ? withRepliesOf(beginning, answer) : each))
    return shown.flatMap((message) => (this.isAskedIn([message]) ? [message, answer] : [message]))
  }

  /** Makes the calls that the SDK would have made, had it gone on reading this turn. `callbacks` must have the lock. */
  runCallbacks(
    { message, chunks, error }: Answer<Message>,
    callbacks: TurnCallbacks,
    { onToolCall, onData, onError, onFinish }: ChatInit<Message>,
    messages: Message[],
  ): void {
    callbacks.rewind()
    for (const chunk of chunks) {
      const callback = callbacks.callbackOf(chunk)
      if (!callback || !callbacks.claim(callback)) continue
      if (chunk.type === 'tool-input-available') void onToolCall?.({ toolCall: chunk as never })
      else onData?.(chunk as never)
    }
    if (!callbacks.claim('end')) return
    const isAbort = this.clip.getSnapshot().status === 'cancelled'
    const finishReason = chunks.findLast((chunk) => chunk.type === 'finish')?.finishReason
    if (error && !isAbort) onError?.(error)
    onFinish?.({ message, messages, isAbort, isDisconnect: false, isError: !!error && !isAbort, finishReason })
  }
}

function isEdited(message: UIMessage, other: UIMessage | undefined): boolean {
  return !!other && message.role === 'user' && JSON.stringify(message.parts) !== JSON.stringify(other.parts)
}

/** A tool's output or an approval is in the page's copy of an answer, and not in the clip. */
function withRepliesOf<Message extends UIMessage>(beginning: Message, answer: Message): Message {
  const parts = answer.parts.map((part, place) => {
    const known = beginning.parts[place]
    if (!known || !isToolUIPart(known) || !isToolUIPart(part)) return part
    const isOpen = (call: typeof part): boolean => /^(input-|approval-requested)/.test(call.state)
    return known.toolCallId === part.toolCallId && isOpen(part) && !isOpen(known) ? known : part
  })
  return { ...answer, parts }
}

async function readAnswer<Message extends UIMessage>(clip: ClipHandle, message: Message): Promise<Answer<Message>> {
  const answer: Answer<Message> = { message, chunks: [] }
  const stream = answerStream(clip, {
    beforeChunk(chunk) {
      answer.chunks.push({ ...chunk })
      return chunk
    },
  })
  const onError = (error: unknown): void => void (answer.error = error as Error)
  for await (const update of readUIMessageStream({ message, stream, onError })) answer.message = update
  return answer
}
