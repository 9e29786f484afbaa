import { build } from 'esbuild'
import { join } from 'node:path'
import { sourceEntries } from '../../../scripts/lib/entries'
import { PRINTED_ADDRESS, startProcess, type RunningProcess } from '../../../scripts/lib/process'
import { python, pythonEnv } from '../../../scripts/lib/python'
import { removeDir, tempDir } from '../temp'

export * from './probe'

export const WORKER_ENV = { PAPERCLIP_UPSTREAM_KEY: 'a-shared-secret' }

export const LIBRARIES = ['TypeScript', 'Python', 'blocking Python'] as const

/** Long enough that a busy machine does not pass for a dead worker. */
const LEASE_MS = 2500

export interface TestWorker {
  url: string
  /** The flags that put a server in front of it. */
  serverArgs: string[]
  output(): string
  pid(): number
  /** Starts it again on the same port, after a SIGKILL if it still runs. */
  restart(): Promise<void>
  stop(): Promise<void>
}

/** A worker that `start` runs on the given port, which is 0 at first. */
async function restartableWorker(start: (port: string) => Promise<RunningProcess>): Promise<TestWorker> {
  let running = await start('0')
  const url = running.announced
  const kill = (): Promise<unknown> => running.stop('SIGKILL')
  return {
    url,
    serverArgs: workerArgs(url),
    output: () => running.output(),
    pid: () => running.pid,
    async restart() {
      await kill()
      running = await start(new URL(url).port)
    },
    stop: async () => void (await kill()),
  }
}

export function workerArgs(url: string): string[] {
  return ['--upstream', url, '--upstream-kind', 'worker', '--worker-lease-ms', String(LEASE_MS)]
}

export function startAsgiWorker(cwd: string, app: string, env: NodeJS.ProcessEnv = {}): Promise<TestWorker> {
  const options = { cwd, ready: PRINTED_ADDRESS, env: { ...pythonEnv, ...WORKER_ENV, ...env } }
  return restartableWorker((port) => startProcess(python, ['-m', 'uvicorn', app, '--port', port], options))
}

/** The job of `script.ts` on one of the libraries, under the model `script`. */
export async function startScriptWorker(
  library: (typeof LIBRARIES)[number],
  env: NodeJS.ProcessEnv = {},
): Promise<TestWorker> {
  if (library === 'Python') return startAsgiWorker(import.meta.dirname, 'script:app', env)
  if (library === 'blocking Python') return startAsgiWorker(import.meta.dirname, 'sync_script:app', env)

  // Bundled once, so that each of many restarts is quick.
  const dir = tempDir('worker')
  const outfile = join(dir, 'main.mjs')
  const entryPoints = [join(import.meta.dirname, 'main.ts')]
  await build({ entryPoints, outfile, alias: sourceEntries, bundle: true, platform: 'node', format: 'esm' })
  const worker = await restartableWorker((PORT) =>
    startProcess(process.execPath, [outfile], { ready: PRINTED_ADDRESS, env: { ...WORKER_ENV, PORT, ...env } }),
  )
  return { ...worker, stop: () => worker.stop().then(() => removeDir(dir)) }
}
