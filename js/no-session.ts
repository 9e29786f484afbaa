import { EMPTY_SESSION, type SessionState } from './core/session'
import type { Source } from './core/types'

/** What a framework's binding shows while it has no session id. */
export const NO_SESSION: Source<SessionState<never>> = {
  getSnapshot: () => EMPTY_SESSION,
  getServerSnapshot: () => EMPTY_SESSION,
  subscribe: () => () => {},
}
