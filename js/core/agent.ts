import type { AgentAddress, Call, Command, Outcome } from '../bridge/boundary'
import type { Bridge } from '../bridge/bridge'
import type { SigningKey } from '../bridge/signing'
import { errorOf, messageOf, misuse, type PaperclipError } from '../error'
import type { ChannelMessage } from '../wire'

export interface AgentOptions {
  signingKey?: SigningKey
}

export type MessageHandler<Payload = unknown> = (payload: Payload, message: ChannelMessage) => unknown

/** Short enough that a report is never refused for its size. */
const MAX_ERROR_LENGTH = 2000

/** A participant in a channel. Its state is reported around its handlers, which run one at a time, in order. */
export class Agent {
  readonly id: string
  /** Resolves once the agent has announced itself. */
  readonly ready: Promise<void>
  /** @internal Set by `unbind`. */
  left: Promise<void> | undefined
  /** @internal False once the engine has no such agent. */
  isBound = true
  readonly #handlers = new Map<string, Set<MessageHandler>>()
  #work: Promise<unknown> = Promise.resolve()

  /** @internal `turn` resolves when an earlier agent with this id has left. */
  constructor(
    private readonly bridge: Bridge,
    private readonly address: AgentAddress,
    private readonly turn: Promise<unknown>,
    private readonly onLeft: () => void,
    /** @internal */ readonly signingKey: SigningKey | undefined,
  ) {
    this.id = address.id
    this.ready = this.#call({ bind: { agent: address, signs: !!signingKey } }).then(() => {})
    // A refused agent would otherwise get no messages, and nothing would say why.
    this.ready.catch((error: PaperclipError) => error.code === 'CLIP_CANCELLED' || console.error(error))
  }

  /** Handles messages of a type that are sent to this agent or to everyone. Returns what removes the handler. */
  on<Payload = unknown>(type: string, handler: MessageHandler<Payload>): () => void {
    const handlers = this.#handlers.get(type) ?? new Set()
    this.#handlers.set(type, handlers.add(handler as MessageHandler))
    this.#listen()
    return () => void (handlers.delete(handler as MessageHandler) && this.#listen())
  }

  /** Says something to everyone. Resolves once the server has stored it. */
  async emit(type: string, payload: unknown = {}): Promise<void> {
    await this.#say(null, type, payload)
  }

  /**
   * Resolves when `target` is done with the message, and rejects if it fails. If it does not answer or dies, this
   * settles with `fallback`, and the message is replayed when the target is back.
   */
  async send<Result = never>(
    target: string,
    type: string,
    payload: unknown = {},
    { fallback }: { fallback?: (payload: unknown) => Result | Promise<Result> } = {},
  ): Promise<Result | undefined> {
    const outcome = await this.#say(String(target), type, payload)
    if (outcome.type !== 'tripped') return
    if (fallback) return fallback(payload)
    const suggestion = `Start ${target}: the message is then sent again. Give send() a fallback for meanwhile.`
    throw errorOf('CLIP_TIMEOUT', `${target} did not answer.`, suggestion)
  }

  /** Takes no new messages, lets its handlers end, and leaves. A handler must not wait for this. */
  unbind(): Promise<void> {
    const finish = (): void => {
      this.isBound = false
      this.onLeft()
    }
    return (this.left ??= this.#call({ unbind: this.address }).then(finish, finish))
  }

  /** @internal `work` is 0 for a protocol message, which reports no state. */
  deliver(work: number, message: ChannelMessage): void {
    const handlers = [...(this.#handlers.get(message.type) ?? [])]
    const handle = async (): Promise<void> => {
      let error: string | null = null
      for (const handler of handlers) {
        try {
          if (this.isBound) await handler(message.payload, message)
        } catch (cause) {
          error ??= messageOf(cause).slice(0, MAX_ERROR_LENGTH)
          if (!work) console.error(cause)
        }
      }
      if (work) this.#command({ finish: { agent: this.address, work, error } })
    }
    if (work) this.#work = this.#work.then(handle)
    else queueMicrotask(handle)
  }

  #listen(): void {
    const types = [...this.#handlers].filter(([, handlers]) => handlers.size).map(([type]) => String(type))
    this.#command({ listen: { agent: this.address, types } })
  }

  #say(target: string | null, kind: string, payload: unknown): Promise<Outcome> {
    if (typeof kind !== 'string') {
      throw misuse('A message needs a type.', 'Call emit(type, payload) or send(target, type, payload).')
    }
    return this.#call({ say: { agent: this.address, target, kind, payload: JSON.stringify(payload) ?? 'null' } })
  }

  #command(command: Command): void {
    void this.turn.then(() => this.isBound && this.bridge.inform(command))
  }

  #call(call: Call): Promise<Outcome> {
    return this.turn.then(() => {
      if (this.isBound) return this.bridge.call(call)
      throw errorOf('CLIP_CANCELLED', `${this.id} has left the channel.`, 'Bind it again.')
    })
  }
}
