export * from '../../js/ai-sdk'
export { usePaperclipChat, type UsePaperclipChatOptions, type UsePaperclipChatResult } from './use-paperclip-chat'
