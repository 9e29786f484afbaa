import { setTimeout as sleep } from 'node:timers/promises'
import { PRINTED_ADDRESS, startProcess, type RunningProcess } from '../../scripts/lib/process'

/** Long enough for a person to see that the server is gone. */
const DOWNTIME_MS = 2500

export interface ServerOptions {
  binary: string
  args: string[]
  cwd: string
  /** Whether to show the server's log. */
  echo?: boolean
  /** Called if the server ends when nobody has asked it to. */
  onExit?: (code: number | null) => void
}

export interface RestartableServer {
  url: string
  /** Kills the process, and starts another on the same port and data. Resolves with the new one's id. */
  restart(): Promise<number>
  stop(): Promise<void>
}

export async function startRestartableServer(
  { binary, args, cwd, echo, onExit }: ServerOptions,
  env: Record<string, string | undefined>,
): Promise<RestartableServer> {
  let running: RunningProcess | undefined
  let restarting: Promise<number> | undefined

  async function start(port: string): Promise<RunningProcess> {
    const options = { ready: PRINTED_ADDRESS, env: { ...env, PAPERCLIP_PORT: port }, cwd, echo }
    const started = (running = await startProcess(binary, args, options))
    void started.exited.then((code) => running === started && onExit?.(code))
    return started
  }

  async function kill(): Promise<void> {
    const killed = running
    running = undefined
    // SIGKILL gives it no time to tidy up, as in a crash.
    await killed?.stop('SIGKILL')
  }

  const { announced: url } = await start(process.env.PAPERCLIP_PORT ?? '0')

  async function restart(): Promise<number> {
    await kill()
    await sleep(DOWNTIME_MS)
    return (await start(new URL(url).port)).pid
  }

  return {
    url,
    // Two pages that ask at once share one restart.
    restart: () => (restarting ??= restart().finally(() => (restarting = undefined))),
    async stop() {
      await restarting
      await kill()
    },
  }
}
