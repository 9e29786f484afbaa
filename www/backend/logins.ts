import { signShareToken, signToken } from 'paperclip-client/token'
import { CHANNEL, NEWS_SESSION } from '../../examples/agents/contract'
import { OWNER, SHARE_DAYS } from '../contract'

const DAY_SECONDS = 86_400
const AGENT_STREAMS = [CHANNEL, NEWS_SESSION]

export interface Logins {
  /** A real app signs this for the user of its own session. */
  pageToken(): Promise<string>
  /** Lets a guest read one of the owner's clips with its title, and nothing else. */
  shareToken(clipId: string): Promise<string>
  /** The worker runs the analyzer as a user of its own, so those clips are not the owner's. */
  workerToken(): Promise<string>
  /** The agents act for the owner, so that the page can open their results. */
  agentToken(): Promise<string>
}

export function createLogins(secret: string): Logins {
  return {
    pageToken: () => signToken({ sub: OWNER, read: AGENT_STREAMS }, secret),
    shareToken: (clipId) =>
      signShareToken({ clipId, owner: OWNER, showMeta: true, expiresIn: SHARE_DAYS * DAY_SECONDS }, secret),
    workerToken: () => signToken({ sub: 'demo-worker' }, secret),
    agentToken: () =>
      signToken({ sub: OWNER, read: AGENT_STREAMS, write: AGENT_STREAMS, expiresIn: 365 * DAY_SECONDS }, secret),
  }
}
