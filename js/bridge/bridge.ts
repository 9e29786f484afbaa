import { errorOf, messageOf, misuse, PaperclipError } from '../error'
import type { ClientOptions } from '../options'
import type { Call, Command, Outcome } from './boundary'
import type { EarlyHello } from './early-hello'
import type { Engine, EngineListener } from './host'
import { parseError } from './json'
import { loadWasm } from './load'

export interface BridgeListener extends EngineListener {
  /** The commands that go before all others, and after those that have waited for the module. */
  startupCommands(): { first: Command[]; last: Command[] }
  /** Loads other code that has to be there before the first command. */
  loadWithModule(): Promise<void>
  onRunning(isRunning: boolean): void
  /** What waited for the module has been dropped. The next use tries again. */
  onLoadFailure(error: PaperclipError): void
}

interface Task {
  run: (engine: Engine) => void
  reject?: (error: PaperclipError) => void
}

const LOAD_TRIES = 3
const LOAD_RETRY_MS = 250

/** Loads the module on first use, and carries commands to it in the order in which they were given. */
export class Bridge {
  engine: Engine | undefined
  private isLoading = false
  /** `close` was called while the module was loading, and nothing has used the client since. */
  private isClosing = false
  private queue: Task[] = []
  private earlyHello: EarlyHello | undefined
  private readonly promises = new Map<number, (outcome: Outcome) => void>()
  private lastPromise = 0

  constructor(
    private readonly options: ClientOptions,
    private readonly listener: BridgeListener,
  ) {}

  run(run: Task['run'], reject?: Task['reject']): void {
    if (this.engine && !this.queue.length) return run(this.engine)
    if (this.options.scope === null) return reject?.(misuse('`scope` is null.', 'Wait until the user is known.'))
    this.queue.push({ run, reject })
    this.load()
  }

  command(command: Command): void {
    this.run(({ core }) => core.command(command))
  }

  /** A command that is no reason to load the module, or to keep it running. */
  inform(command: Command): void {
    if (this.isLoading) this.queue.push({ run: ({ core }) => core.command(command) })
    else this.engine?.core.command(command)
  }

  /** Resolves with what `query` returns. */
  ask<T>(query: (engine: Engine) => T | Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => this.run((engine) => resolve(query(engine)), reject))
  }

  async call(call: Call): Promise<Outcome> {
    const outcome = await this.ask(({ core }) => {
      return new Promise<Outcome>((resolve) => {
        this.promises.set(++this.lastPromise, resolve)
        core.call(this.lastPromise, call)
      })
    })
    if (outcome.type === 'failed') throw parseError(outcome.error)
    return outcome
  }

  settle(promise: number, outcome: Outcome): void {
    this.promises.get(promise)?.(outcome)
    this.promises.delete(promise)
  }

  load(): void {
    this.isClosing = false
    if (this.engine || this.isLoading || this.options.scope === null) return
    this.isLoading = true
    void this.tryToLoad(1)
  }

  /** For a start that waits for the module. If the code for this cannot be loaded, `tryToLoad` says so. */
  async sendEarlyHello(): Promise<void> {
    const [waiting] = this.queue
    const lazy = await import('./lazy').catch(() => undefined)
    // Meanwhile the module may have loaded, or a logout may have dropped the start.
    if (waiting && waiting === this.queue[0]) this.earlyHello ??= lazy?.sendEarlyHello(this.options)
  }

  private async tryToLoad(attempt: number): Promise<void> {
    try {
      const [{ createEngine }] = await Promise.all([
        import('./lazy'),
        loadWasm(this.options.wasm),
        this.listener.loadWithModule(),
      ])
      this.engine = createEngine(this.options, this.listener, this.earlyHello)
      this.earlyHello = undefined
    } catch (cause) {
      if (cause instanceof PaperclipError || attempt === LOAD_TRIES) return this.failToLoad(cause)
      return void setTimeout(() => void this.tryToLoad(attempt + 1), LOAD_RETRY_MS * attempt)
    }
    const [engine, { first, last }] = [this.engine, this.listener.startupCommands()]
    this.isLoading = false
    first.forEach((command) => engine.core.command(command))
    this.queue.splice(0).forEach(({ run }) => run(engine))
    last.forEach((command) => engine.core.command(command))
    this.listener.onRunning(true)
    if (this.isClosing) this.close()
  }

  private failToLoad(cause: unknown): void {
    // Some browsers remember a failed `import()` for as long as the page lives.
    const suggestion = 'Check the connection and try again. If that does not help, reload the page.'
    const message = `Paperclip's WebAssembly module could not be loaded: ${messageOf(cause)}`
    const error = cause instanceof PaperclipError ? cause : errorOf('CLIP_INTERRUPTED', message, suggestion)
    this.isLoading = false
    this.dropQueue(error)
    this.listener.onLoadFailure(error)
  }

  dropQueue(error: PaperclipError): void {
    this.earlyHello?.abort()
    this.earlyHello = undefined
    this.queue.splice(0).forEach(({ reject }) => reject?.(error))
  }

  /** A start or a cancel that waits for the module is still carried out first. */
  close(): void {
    const { engine } = this
    this.isClosing = this.isLoading
    this.engine = undefined
    engine?.core.close()
    this.listener.onRunning(false)
  }
}
