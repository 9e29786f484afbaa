import { useDebugValue, useMemo } from 'react'
import { NO_SESSION, type SessionState } from '../js'
import { usePaperclip } from './use-paperclip'
import { useSource } from './use-source'

/** The results that are published under a session id. An empty id does nothing. */
export function usePaperclipStream<Data = unknown>(paperclipId: string | null | undefined): SessionState<Data> {
  const client = usePaperclip()
  const session = useMemo(() => (paperclipId ? client.session<Data>(paperclipId) : NO_SESSION), [client, paperclipId])
  useDebugValue(paperclipId)
  return useSource<SessionState<Data>, SessionState<Data>>(session, (state) => state)
}
