import { generateId, type AbstractChat, type ChatInit, type UIMessage, type UIMessageChunk } from 'ai'
import { PaperclipError, type ClipState, type PaperclipClient, type Source } from '..'
import { Conversation, type ChatOptions } from './conversation'
import type { Reply } from './shown-turn'

export interface ChatConnectionState extends Pick<ClipState, 'connection' | 'connectionError'> {
  /** The conversation is being read. A message that is sent now waits for it. */
  restoring: boolean
}

/** A class that extends `AbstractChat`. It is known by its shape, since its package may have its own copy of `ai`. */
type ChatClass<Chat> = new (init: never) => Chat

/** Makes a chat of the SDK's `Chat` class for any framework. It follows its conversation while this has a subscriber. */
export function observeChat<Message extends UIMessage, Chat extends { messages: Message[] }>(
  client: PaperclipClient,
  Chat: ChatClass<Chat>,
  options: ChatOptions<Message>,
): ChatObserver<Message, Chat> {
  if ('transport' in options && options.transport) {
    const suggestion = 'Pass its `body` and `prepareSendMessagesRequest` as options, and give the server its `api`.'
    const message = `This chat takes no \`transport\`. ${suggestion}`
    throw new PaperclipError({ code: 'VALIDATION_FAILED', message, suggestion })
  }
  return new ChatObserver(client, Chat, options)
}

/** Passes the chat's methods and callbacks through its `Conversation`, and tells subscribers of the connection. */
export class ChatObserver<Message extends UIMessage, Chat> implements Source<ChatConnectionState> {
  readonly chat: Chat
  private readonly conversation: Conversation<Message>
  private readonly listeners = new Set<() => void>()
  private readonly initial: ChatConnectionState
  private state: ChatConnectionState

  /** @internal */
  constructor(
    client: PaperclipClient,
    Chat: ChatClass<Chat>,
    private options: ChatOptions<Message>,
  ) {
    const id = options.id ?? this.newId()
    this.state = this.initial = { connection: 'idle', connectionError: null, restoring: options.id !== undefined }
    this.chat = new Chat({ ...options, id, ...this.chatInit() } as never)
    const chat = this.chat as AbstractChat<Message>
    this.conversation = new Conversation(client, chat, { options: () => this.options, onChange: () => this.publish() })
    Object.assign(chat, this.chatMethods())
  }

  readonly getSnapshot = (): ChatConnectionState => this.state
  readonly getServerSnapshot = (): ChatConnectionState => this.initial

  readonly subscribe = (listener: () => void): (() => void) => {
    const entry = (): void => listener()
    this.listeners.add(entry)
    this.conversation.follow()
    return () => {
      this.listeners.delete(entry)
      // StrictMode subscribes again within the tick.
      queueMicrotask(() => this.listeners.size || this.conversation.unfollow())
    }
  }

  /** Replaces the callbacks, and the options of later requests. */
  setOptions(options: ChatOptions<Message>): void {
    this.options = options
  }

  private newId(): string {
    return (this.options.generateId ?? generateId)()
  }

  private chatInit(): ChatInit<Message> {
    const mayRun = (chunk: Pick<UIMessageChunk, 'type'>): boolean => this.conversation.shown?.claimChunk(chunk) ?? false
    // With no turn being read, it is a request that failed or was stopped before it had a clip.
    const mayEnd = (): boolean => !this.conversation.shown?.isReading || this.conversation.shown.claimEnd()
    return {
      transport: { sendMessages: (send) => this.conversation.answer(send), reconnectToStream: async () => null },
      generateId: () => this.conversation.nameMessage(() => this.newId()),
      onToolCall: (event) => {
        if (mayRun(event.toolCall as never)) return this.options.onToolCall?.(event)
        this.conversation.restoreOutput(event.toolCall.toolCallId)
      },
      onData: (part) => this.options.onData && mayRun(part) && this.options.onData(part),
      onError: (error) => mayEnd() && this.options.onError?.(error),
      onFinish: (event) => {
        const isDue = mayEnd()
        this.conversation.endReading()
        if (isDue) this.options.onFinish?.(event)
      },
      sendAutomaticallyWhen: (event) => {
        const [{ shown }, wish] = [this.conversation, this.options.sendAutomaticallyWhen?.(event) ?? false]
        const decide = async (): Promise<boolean> =>
          (await wish) && (await shown!.mayGoOn()) && shown === this.conversation.shown
        return shown && wish ? decide() : wish
      },
    }
  }

  private chatMethods(): Partial<AbstractChat<Message>> {
    const { conversation } = this
    const { sdk } = conversation
    const reply = (reply: Reply): void | PromiseLike<void> => conversation.reply(reply)
    return {
      sendMessage: (message, options) =>
        conversation.request(() => sdk.sendMessage(message, options), { replacesAnswer: !!message?.messageId }),
      regenerate: (options) => conversation.request(() => sdk.regenerate(options), { replacesAnswer: true }),
      stop: () => conversation.stop(),
      resumeStream: async () => {},
      addToolOutput: (output) => reply({ output }),
      addToolResult: (output) => reply({ output }),
      addToolApprovalResponse: (approval) => reply({ approval }),
    }
  }

  private publish(): void {
    const { shown, isSynced } = this.conversation
    const { connection, connectionError } = shown?.clip.getSnapshot() ?? this.initial
    const state = { connection, connectionError, restoring: this.state.restoring && !shown && !isSynced }
    if (Object.entries(state).every(([name, value]) => this.state[name as keyof typeof state] === value)) return
    this.state = state
    this.listeners.forEach((listener) => listener())
  }
}
