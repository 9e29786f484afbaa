import { serverBinary } from '../../scripts/lib/paths'
import { PRINTED_ADDRESS, startProcess, type RunningProcess } from '../../scripts/lib/process'
import { removeDir, tempDir } from './temp'

export interface ServerOptions {
  args?: string[]
  env?: Record<string, string>
  profile?: 'debug' | 'release'
}

export interface TestServer {
  url: string
  /** Its working folder, which holds its data. */
  dir: string
  output(): string
  pid(): number
  /** Ends the process and keeps its data. */
  kill(signal?: NodeJS.Signals): Promise<number | null>
  /** Starts it again on the same port and data, killing it first if it still runs. */
  restart(): Promise<void>
  /** Ends the process and erases its data. */
  stop(): Promise<void>
}

/** The real server on a free port. PAPERCLIP_SERVER_BIN names a binary other than this checkout's. */
export async function startServer({ args = [], env, profile = 'debug' }: ServerOptions = {}): Promise<TestServer> {
  const dir = tempDir('server')
  const start = (port: string): Promise<RunningProcess> =>
    startProcess(serverBinary(profile), ['--port', port, ...args], { ready: PRINTED_ADDRESS, env, cwd: dir })
  let running = await start('0')
  const url = running.announced
  return {
    url,
    dir,
    output: () => running.output(),
    pid: () => running.pid,
    kill: (signal = 'SIGKILL') => running.stop(signal),
    async restart() {
      await running.stop('SIGKILL')
      running = await start(new URL(url).port)
    },
    async stop() {
      await running.stop('SIGKILL')
      removeDir(dir)
    },
  }
}
