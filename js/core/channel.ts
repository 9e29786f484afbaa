import type { Connection } from '../bridge/boundary'
import type { Operation, RecordSink } from '../bridge/records'
import { misuse, type PaperclipError } from '../error'
import type { CacheStrategy } from '../options'
import type { AgentState, ChannelMessage, StateReport } from '../wire'
import { Agent, type AgentOptions } from './agent'
import { assertId } from './ids'
import { Emitter } from './observable'
import { Store, type StoreContext } from './store'
import type { Source } from './types'

export interface AgentReport {
  state: AgentState
  /** Unix ms. */
  lastChanged: number
  error: string | null
  /** The agent has left with `unbind`. Its `state` is then `done`. */
  left: boolean
}

export interface ChannelState {
  agents: Readonly<Record<string, AgentReport | undefined>>
  connection: Connection
  connectionError: PaperclipError | null
  /** Some messages were trimmed or lost before they could be read. The states are current all the same. */
  missed: boolean
  /** Why the channel cannot be read. */
  error: PaperclipError | null
}

export interface AgentStatus {
  /** `idle` until the agent is heard from. */
  state: AgentState | 'idle'
  /** Unix ms. */
  lastChanged: number | null
  /** Why the agent failed, or why the channel cannot be read. */
  error: string | null
  /** The agent has left with `unbind`. Its `state` is then `done`. */
  left: boolean
  /** Unless this is `live`, the state is the last one known. */
  connection: Connection
}

export interface Channel extends Source<ChannelState> {
  readonly id: string
  /** Calls `listener` once for each new message, and reads the channel meanwhile. */
  onMessage: (listener: (message: ChannelMessage) => void) => () => void
  /** Joins as an agent, which announces `ready`. */
  bind: (agentId: string, options?: AgentOptions) => Agent
}

/** What a channel's state says of one agent. */
export function agentStatus({ agents, connection, error }: ChannelState, agentId: string): AgentStatus {
  const { state = 'idle', lastChanged = null, error: failure = null, left = false } = agents[agentId] ?? {}
  return { state, lastChanged, error: error?.message ?? failure, left, connection }
}

export class ChannelStore extends Store<ChannelState> implements Channel {
  readonly kind = 'channel'
  /** The agent that the engine knows under each id, and any that waits for it to leave. */
  private bound: Agent[] = []
  private readonly messages = new Emitter<[ChannelMessage]>()
  private undelivered: ChannelMessage[] = []
  private readonly reports = new Map<string, AgentReport>()
  private agents: ChannelState['agents'] | undefined
  private missed = false

  constructor(context: StoreContext, id: string, strategy: CacheStrategy) {
    const agents = Object.create(null) as ChannelState['agents']
    super(context, id, strategy, { agents, connection: 'idle', connectionError: null, missed: false, error: null })
  }

  onMessage = (listener: (message: ChannelMessage) => void): (() => void) => {
    const stops = [this.messages.add(listener), this.subscribe(() => {})]
    return () => stops.forEach((stop) => stop())
  }

  bind = (id: string, { signingKey }: AgentOptions = {}): Agent => {
    assertId(id)
    const earlier = this.bound.filter((agent) => agent.id === id).at(-1)
    if (this.link === 'dead') throw this.fields.error
    if (earlier && !earlier.left) throw misuse(`${id} is bound already.`, 'Use that agent, or unbind() it first.')
    const unsubscribe = this.subscribe(() => {})
    const onLeft = (): void => {
      this.bound = this.bound.filter((other) => other !== agent)
      unsubscribe()
    }
    const agent = new Agent(
      this.context.bridge,
      { channel: this.id, id },
      Promise.resolve(earlier?.left),
      onLeft,
      signingKey,
    )
    this.bound.push(agent)
    return agent
  }

  agent(id: unknown): Agent | undefined {
    return this.bound.find((agent) => agent.id === id)
  }

  protected sink(): RecordSink {
    return { operate: (operation) => this.operate(operation) }
  }

  private operate([name, first, second, third]: Operation): void {
    if (name === 'deliver') return this.agent(first)?.deliver(second as number, third as ChannelMessage)
    if (name === 'snapshot') {
      this.reports.clear()
      this.agents = undefined
      this.missed ||= second as boolean
      return (first as ChannelMessage[]).forEach((message) => this.noteReport(message))
    }
    if (name === 'report') this.noteReport(first as ChannelMessage)
    // Events do not wait for a frame, only for the engine to return.
    if (this.undelivered.push(first as ChannelMessage) > 1) return
    queueMicrotask(() => this.undelivered.splice(0).forEach((message) => this.messages.emit(message)))
  }

  private noteReport({ payload, timestamp }: ChannelMessage): void {
    const { agentId, state, error, left } = payload as StateReport
    this.reports.set(agentId, { state, lastChanged: timestamp, error: error ?? null, left: left === true })
    this.agents = undefined
  }

  dropContent(): void {
    this.reports.clear()
    this.agents = undefined
    this.undelivered = []
    this.missed = false
  }

  override close(): void {
    for (const agent of this.bound) {
      agent.isBound = false
      void agent.unbind()
    }
    super.close()
  }

  protected makeSnapshot(): ChannelState {
    // With no prototype, so that an agent may be called "constructor".
    this.agents ??= Object.setPrototypeOf(Object.fromEntries(this.reports), null) as ChannelState['agents']
    const { connection, connectionError, error } = this.fields
    return { agents: this.agents, missed: this.missed, connection, connectionError, error }
  }
}
