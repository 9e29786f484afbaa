import type { AgentState, ChannelMessage, StateReport } from '../wire'
import type { Log, Message } from './log'

export type TestHandler = (payload: unknown, message: Message) => unknown

/** Each agent's latest `state` message. A report that was overtaken changes nothing, but `ready` restarts the count. */
export function latestStates(messages: Message[]): ChannelMessage[] {
  const latest = new Map<string, ChannelMessage>()
  for (const message of messages as ChannelMessage[]) {
    if (message.type !== 'state') continue
    const { agentId, state } = message.payload as StateReport
    const isOvertaken = message.sequence_id < (latest.get(agentId)?.sequence_id ?? 0)
    if (state === 'ready' || !isOvertaken) latest.set(agentId, message)
  }
  return [...latest.values()]
}

/** A remote agent, played by the test. */
export class TestAgent {
  private sent = 0
  private readonly handlers = new Map<string, TestHandler>()

  constructor(
    readonly id: string,
    private readonly channel: TestChannel,
  ) {}

  /** Reports a state. `error` says why it failed. */
  state(state: AgentState, error?: string): this {
    return this.report({ state, error })
  }

  /** Sends an event to everyone, or to one agent. */
  emit(type: string, payload: unknown = {}, { to }: { to?: string } = {}): this {
    this.channel.post({ type, from: this.id, to, sequence_id: ++this.sent, payload })
    return this
  }

  /** Handles a type of message as a bound agent does: `processing`, then `done`, or `failed` if it throws. */
  on(type: string, handler: TestHandler): this {
    this.handlers.set(type, handler)
    return this
  }

  /** @internal */
  async receive(message: Message): Promise<void> {
    const handler = this.handlers.get(message.type as string)
    if (!handler || message.from === this.id || (message.to ?? this.id) !== this.id) return
    // Reports are not work: answering one with another would loop.
    if (message.type === 'state') return void handler(message.payload, message)
    const ack = message.to ? message.seq : undefined
    this.report({ state: 'processing', ack })
    try {
      await handler(message.payload, message)
      this.report({ state: 'done', ack })
    } catch (error) {
      this.report({ state: 'failed', ack, error: error instanceof Error ? error.message : String(error) })
    }
  }

  private report(payload: Message): this {
    return this.emit('state', { agentId: this.id, ...payload })
  }
}

export class TestChannel {
  private readonly agents = new Map<string, TestAgent>()

  constructor(private readonly log: Log) {}

  /** All that anyone has sent, in order. */
  get messages(): readonly Message[] {
    return this.log.messages
  }

  agent(id: string): TestAgent {
    return this.agents.get(id) ?? this.agents.set(id, new TestAgent(id, this)).get(id)!
  }

  /** Sends any message of the protocol, and returns its `seq`. */
  post(message: Message): number {
    const seq = this.log.append({ channel: this.log.id, ...message })
    for (const agent of this.agents.values()) void agent.receive(this.log.messages[seq - 1]!)
    return seq
  }
}
