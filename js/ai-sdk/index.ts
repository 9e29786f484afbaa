export { observeChat, type ChatConnectionState, type ChatObserver } from './chat-observer'
export type { ChatOptions } from './conversation'
export { createChatTransport } from './transport'
export type { ChatTransportOptions } from './turn-request'
