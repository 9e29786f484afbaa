import type { ClientState } from '../js'
import { usePaperclip } from './use-paperclip'
import { useSource } from './use-source'

/** The client's own state: how its cache fares, and whether `disconnect()` is in force. */
export function useClientState(): ClientState {
  return useSource(usePaperclip(), (state) => state)
}
