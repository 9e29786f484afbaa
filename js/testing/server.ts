import type { StartRequest } from '../wire'
import type { TestAgent, TestChannel } from './channel'
import type { TestClip } from './clip'
import { Endpoints } from './endpoints'
import { Failure, type FailureOptions, type ServerErrorCode } from './errors'
import { IncomingRequest } from './http'
import type { Script } from './jobs'
import { TestSession } from './session'

const DEFAULT_CHANNEL = 'chn_default'

/** A Paperclip server in memory. The client reaches it through `fetch`, so the real engine reads what it sends. */
export class TestServer {
  private readonly endpoints = new Endpoints()

  /** For the `fetch` option of `createClient` or `PaperclipProvider`. */
  readonly fetch = (async (url: string | URL, init: RequestInit = {}): Promise<unknown> => {
    if (init.signal?.aborted) throw init.signal.reason
    if (!this.endpoints.network.online) throw new TypeError('The test server is offline.')
    return this.endpoints.answer(new IncomingRequest(url, init))
  }) as typeof fetch

  /** Every attempt that the client has started, in order. */
  get clips(): readonly TestClip[] {
    return this.endpoints.jobs.started
  }

  /** Plays each clip that starts from now on, retries included. */
  onStart(script: Script): void {
    this.endpoints.jobs.script = script
  }

  /** The next started clip that this method has not returned yet, to play step by step. */
  nextClip(): Promise<TestClip> {
    return this.endpoints.jobs.next()
  }

  /** The clip with this id. A new one stands for a job that another device started with `request`. */
  clip(id?: string, request?: Partial<StartRequest>): TestClip {
    return this.endpoints.jobs.findOrCreate(id, request)
  }

  channel(name = DEFAULT_CHANNEL): TestChannel {
    return this.endpoints.channel(name)
  }

  /** An agent on the default channel. */
  agent(id: string): TestAgent {
    return this.channel().agent(id)
  }

  session(id: string): TestSession {
    return new TestSession(this.endpoints.logs.open(id))
  }

  /** Refuses one start or retry. Call it again to refuse the one after, too. */
  refuseNextStart(code: ServerErrorCode, options?: FailureOptions): void {
    this.endpoints.refusals.push(new Failure(code, options))
  }

  /** Drops the open connections. The client resumes by itself. */
  cut(): void {
    this.endpoints.network.cut()
  }

  /** Drops the open connections and fails every request until `goOnline()`. Jobs go on meanwhile. */
  goOffline(): void {
    this.endpoints.network.online = false
    this.endpoints.network.cut()
  }

  goOnline(): void {
    this.endpoints.network.online = true
  }
}
