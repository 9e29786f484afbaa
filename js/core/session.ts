import type { Connection } from '../bridge/boundary'
import type { RecordSink } from '../bridge/records'
import type { PaperclipError } from '../error'
import type { CacheStrategy } from '../options'
import type { Envelope, TraceStep } from '../wire'
import { Store, type StoreContext } from './store'
import type { Source } from './types'

export interface SessionState<Data = unknown> {
  /** The latest result's `payload.data`, or its whole payload if it has none. */
  data: Data | null
  /** The message of an `error_report` that no result has followed, or why the session cannot be read. */
  error: string | null
  /** The latest one. */
  envelope: Envelope | null
  envelopes: readonly Envelope[]
  /** Every envelope's steps, in order. */
  trace: readonly TraceStep[]
  connection: Connection
  connectionError: PaperclipError | null
}

/** The state of a session before anything is known of it. */
const EMPTY_SESSION: SessionState<never> = {
  data: null,
  error: null,
  envelope: null,
  envelopes: [],
  trace: [],
  connection: 'idle',
  connectionError: null,
}

/** What a framework's binding shows while it has no session id. */
export const NO_SESSION: Source<SessionState<never>> = {
  getSnapshot: () => EMPTY_SESSION,
  getServerSnapshot: () => EMPTY_SESSION,
  subscribe: () => () => {},
}

export class SessionStore extends Store<SessionState> {
  readonly kind = 'session'
  private content: SessionState = EMPTY_SESSION
  /** The engine marks each envelope as a `result`, an `error` or a `note`. */
  private arrived: { role: unknown; envelope: Envelope }[] = []

  constructor(context: StoreContext, id: string, strategy: CacheStrategy) {
    super(context, id, strategy, EMPTY_SESSION)
  }

  protected sink(): RecordSink {
    return { operate: ([, role, envelope]) => this.arrived.push({ role, envelope: envelope as Envelope }) }
  }

  dropContent(): void {
    this.content = EMPTY_SESSION
    this.arrived = []
  }

  protected makeSnapshot(): SessionState {
    const [content, arrived] = [{ ...this.content }, this.arrived.splice(0)]
    for (const { role, envelope } of arrived) {
      const { payload } = envelope
      const message = payload.message ?? (payload.data as { message?: unknown } | undefined)?.message
      content.envelope = envelope
      if (role === 'result') Object.assign(content, { data: 'data' in payload ? payload.data : payload, error: null })
      if (role === 'error') content.error = typeof message === 'string' ? message : 'An agent reported an error.'
    }
    const steps = arrived.flatMap(({ envelope }) => (Array.isArray(envelope.trace) ? envelope.trace : []))
    if (arrived.length) content.envelopes = content.envelopes.concat(arrived.map(({ envelope }) => envelope))
    if (steps.length) content.trace = content.trace.concat(steps)
    this.content = content
    const { connection, connectionError, error } = this.fields
    return { ...content, connection, connectionError, error: error?.message ?? content.error }
  }
}
