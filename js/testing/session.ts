import type { Payload, TraceStep } from '../wire'
import { VERSION, type Log, type Message } from './log'

/** A session that the test publishes to. */
export class TestSession {
  constructor(private readonly log: Log) {}

  /** All that anyone has published, in order. */
  get envelopes(): readonly Message[] {
    return this.log.messages
  }

  publish(payload: Payload, { trace }: { trace?: TraceStep[] } = {}): this {
    this.log.append({ paperclip_id: this.log.id, version: VERSION, trace, payload })
    return this
  }
}
