import { Chat, useChat, type UseChatHelpers } from '@ai-sdk/react'
import type { UIMessage } from 'ai'
import { useInsertionEffect, useMemo } from 'react'
import { observeChat, type ChatConnectionState, type ChatOptions } from '../../js/ai-sdk'
import { usePaperclip } from '../use-paperclip'
import { useSource } from '../use-source'

export type UsePaperclipChatOptions<Message extends UIMessage = UIMessage> = ChatOptions<Message> & {
  /** The least time between two renders of the messages, in ms. */
  throttle?: number
  /** The name of `throttle` in version 6 of the AI SDK. */
  experimental_throttle?: number
  /** It changes nothing: the chat always resumes. */
  resume?: boolean
}

export type UsePaperclipChatResult<Message extends UIMessage = UIMessage> = UseChatHelpers<Message> &
  ChatConnectionState

/** `useChat`, with a conversation that outlasts a reload and is the same on every tab and device. */
export function usePaperclipChat<Message extends UIMessage = UIMessage>(
  options: UsePaperclipChatOptions<Message>,
): UsePaperclipChatResult<Message> {
  const client = usePaperclip()
  // eslint-disable-next-line react-hooks/exhaustive-deps -- as in `useChat`, only another `id` makes another chat
  const observer = useMemo(() => observeChat(client, Chat<Message>, options), [client, options.id])
  useInsertionEffect(() => observer.setOptions(options))
  const state = useSource(observer, (state) => state)
  // `useChat` stops a chat of its own making when it unmounts, and leaves this one alone.
  const helpers = useChat({
    chat: observer.chat,
    experimental_throttle: options.throttle ?? options.experimental_throttle,
  })
  return { ...helpers, ...state }
}
