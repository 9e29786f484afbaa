/** The request of a turn's clip. This format is version 1. */

import { DefaultChatTransport, type ChatTransport, type HttpChatTransportInitOptions, type UIMessage } from 'ai'
import { PaperclipError, type ClipHandle, type PaperclipClient, type RequestSummary } from '..'
import { isTurnId } from './turn-ids'

export interface ChatTransportOptions<Message extends UIMessage = UIMessage> extends Pick<
  HttpChatTransportInitOptions<Message>,
  'body' | 'prepareSendMessagesRequest'
> {
  /** The server's name for the route that answers. */
  model: string
  /** Labels for the chat's clips, beside `chat:<id>`. */
  tags?: readonly string[]
}

export type SendOptions<Message extends UIMessage> = Parameters<ChatTransport<Message>['sendMessages']>[0]

/** What a page needs to show a turn as the page that sent it did. */
export interface Turn<Message extends UIMessage = UIMessage> {
  messages: Message[]
  /** The id that the answer has unless the route names one. */
  answerId?: string
  /** How the SDK made the request. An automatic next turn repeats its `body` and `metadata`. */
  call: Pick<SendOptions<Message>, 'trigger' | 'messageId' | 'body' | 'metadata'>
}

/** In the request's `options.chat`. The messages are left out if the route's body has them. */
type StoredTurn = Omit<Turn, 'messages'> & { version: 1; messages?: UIMessage[] }

/** The route's address is the server's to know. This stands for it in `prepareSendMessagesRequest`. */
const API = '/api/chat'

export function chatTag(chatId: string): string {
  return `chat:${chatId}`
}

/** The body that `DefaultChatTransport` would post. */
export async function routeBody<Message extends UIMessage>(
  { body, prepareSendMessagesRequest }: ChatTransportOptions<Message>,
  send: SendOptions<Message>,
): Promise<unknown> {
  let posted: unknown
  const fetch = async (url: unknown, init?: RequestInit): Promise<Response> => {
    const header = Object.keys(init?.headers ?? {}).find((name) => name.toLowerCase() !== 'content-type')
    if (header) refuse(`the header ${header}`, "Put it in the client's `headers` and the route's `forward_headers`.")
    if (url !== API) refuse('another `api`', 'Give that address a route on the server, and name its `model`.')
    posted = JSON.parse(init!.body as string)
    return new Response('')
  }
  await new BodyOnlyTransport<Message>({ api: API, body, prepareSendMessagesRequest, fetch }).sendMessages(send)
  return posted
}

/** Sets up no parsing, since there is no answer to read. */
class BodyOnlyTransport<Message extends UIMessage> extends DefaultChatTransport<Message> {
  protected override processResponseStream(): ReadableStream {
    return new ReadableStream()
  }
}

/** A request is stored, so it can hold no header: one may be a secret. */
function refuse(what: string, suggestion: string): never {
  const message = `A chat's request cannot have ${what}. ${suggestion}`
  throw new PaperclipError({ code: 'VALIDATION_FAILED', message, suggestion })
}

export function startTurn<Message extends UIMessage>(
  client: PaperclipClient,
  { model, tags = [], prepareSendMessagesRequest }: ChatTransportOptions<Message>,
  { chatId, messages, trigger, messageId, body, metadata }: SendOptions<Message>,
  turn: { id: string; input: unknown; replaces: string[]; answerId?: string },
): ClipHandle {
  const isInBody = !prepareSendMessagesRequest || JSON.stringify(messagesIn(turn.input)) === JSON.stringify(messages)
  const chat: StoredTurn = {
    version: 1,
    answerId: turn.answerId,
    call: { trigger, messageId, body, metadata },
    messages: isInBody ? undefined : messages,
  }
  const request = { model, input: turn.input, options: { chat }, meta: { replaces: turn.replaces } }
  // `useChat` shows a failure at once, and leaves a retry to the user.
  const options = { ...keepingContent(client), autoRetry: false }
  return client.startClip({ ...request, clip_id: turn.id, tags: [chatTag(chatId), ...tags] }, options)
}

export function openTurn(client: PaperclipClient, id: string): ClipHandle {
  return client.clip(id, keepingContent(client))
}

function keepingContent(client: PaperclipClient): { cacheStrategy?: 'memory' } {
  return client.cacheStrategy === 'none' ? { cacheStrategy: 'memory' } : {}
}

function messagesIn(input: unknown): UIMessage[] | undefined {
  return (input as { messages?: UIMessage[] } | null)?.messages
}

/** `undefined` until the request is known, and for one in another format. */
export function readTurn<Message extends UIMessage>(request: RequestSummary | null): Turn<Message> | undefined {
  const stored = request?.options?.chat as StoredTurn | undefined
  const messages = stored?.messages ?? messagesIn(request?.input)
  if (stored?.version !== 1 || !stored.call || !Array.isArray(messages)) return
  return { ...stored, messages: messages as Message[] }
}

/** The message that a turn's answer adds to, as after a tool's output or an approval. */
export function continuedMessage<Message extends UIMessage>(turn: Turn<Message> | undefined): Message | undefined {
  if (turn?.call.trigger !== 'submit-message') return
  const message = turn.messages.find(({ id }) => id === turn.call.messageId) ?? turn.messages.at(-1)
  return message?.role === 'assistant' ? message : undefined
}

/** The turns that the one with this `meta` replaces, as the last id of each series. */
export function replacedBy(meta: unknown): string[] {
  const replaces = (meta as { replaces?: unknown } | null | undefined)?.replaces
  return Array.isArray(replaces) ? replaces.filter((id): id is string => typeof id === 'string' && isTurnId(id)) : []
}
