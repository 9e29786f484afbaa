/** Node loads all that a module imports, used or not. This entry lets a program without React use the transport. */

export * from '../../js/ai-sdk'

const { usePaperclipChat } = await import('./use-paperclip-chat').catch((cause: unknown) => ({
  usePaperclipChat(): never {
    throw new Error('usePaperclipChat needs the packages react and @ai-sdk/react.', { cause })
  },
}))

export { usePaperclipChat }
