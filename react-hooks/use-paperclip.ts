import { useContext } from 'react'
import { createClient, type PaperclipClient } from '../js'
import { ClientContext } from './context'

let defaultClient: PaperclipClient | undefined

/** The provider's client, or else a default one for this origin. */
export function usePaperclip(): PaperclipClient {
  return useContext(ClientContext) ?? getDefaultClient()
}

function getDefaultClient(): PaperclipClient {
  // A server's requests must share nothing.
  return typeof window === 'undefined' ? createClient() : (defaultClient ??= createClient())
}
