/** Two pages may go on from the same turn, as when one was offline. Neither's messages are lost. */

import { readUIMessageStream, type UIMessage } from 'ai'
import type { ClipHandle } from '..'
import { answerStream } from './answer-stream'
import type { Turn } from './turn-request'

/** A turn's messages with its answer, once that has ended. */
export async function messagesAfter<Message extends UIMessage>(
  clip: ClipHandle,
  turn: Turn<Message>,
): Promise<Message[]> {
  const last = turn.messages.at(-1)
  const isContinued = last?.role === 'assistant'
  const blank = { id: turn.answerId ?? clip.id, role: 'assistant', parts: [] } as UIMessage as Message
  const message = isContinued ? structuredClone(last) : blank
  let answer: Message | undefined
  for await (const update of readUIMessageStream({ message, stream: answerStream(clip) })) answer = update
  return answer ? [...turn.messages.filter(({ id }) => id !== answer.id), answer] : turn.messages
}

/** Puts the messages that only `branch` has after the last one that both have. */
export function joinBranch<Message extends UIMessage>(messages: Message[], branch: Message[]): Message[] {
  const places = new Map(messages.map(({ id }, place) => [id, place]))
  const lastShared = branch.findLastIndex(({ id }) => places.has(id))
  if (lastShared < 0) return [...branch, ...messages]
  const place = places.get(branch[lastShared]!.id)!
  // A message that was sent in mid-answer has only the start of that answer before it.
  const isItsAnswer = lastShared === branch.length - 1 && branch[lastShared]!.role === 'assistant'
  const shared = isItsAnswer ? branch[lastShared]! : messages[place]!
  return [...messages.slice(0, place), shared, ...branch.slice(lastShared + 1), ...messages.slice(place + 1)]
}
