import { randomBytes } from 'node:crypto'
import { join } from 'node:path'
import { root } from './paths'
import { PRINTED_ADDRESS, startProcess, type RunningProcess } from './process'
import { python, pythonEnv } from './python'

export const exampleDir = join(root, 'examples/next')
export const workerDir = join(exampleDir, 'worker')

/** The variables that the example's three processes share. */
export function exampleEnv(): Record<string, string> & { EXAMPLE_PASSWORD: string } {
  const random = (bytes: number): string => randomBytes(bytes).toString('hex')
  return {
    PAPERCLIP_JWT_SECRET: random(32),
    PAPERCLIP_UPSTREAM_KEY: random(32),
    SESSION_SECRET: random(32),
    EXAMPLE_PASSWORD: process.env.EXAMPLE_PASSWORD ?? random(6),
    NEXT_TELEMETRY_DISABLED: '1',
  }
}

export function startWorker(env: Record<string, string>): Promise<RunningProcess> {
  const options = { ready: PRINTED_ADDRESS, cwd: workerDir, env: { ...env, ...pythonEnv } }
  return startProcess(python, ['-m', 'uvicorn', 'report:app', '--port', '0'], options)
}

export function serverArgs(workerUrl: string, appUrl: string): string[] {
  return ['--upstream', workerUrl, '--upstream-kind', 'worker', '--allow-origin', appUrl]
}

/** Runs `next dev` or `next start` in an installed copy of the example. */
export function startNext(cwd: string, args: string[], url: string, env: NodeJS.ProcessEnv): Promise<RunningProcess> {
  const { hostname, port } = new URL(url)
  const next = join(cwd, 'node_modules/.bin/next')
  return startProcess(next, [...args, '--hostname', hostname, '--port', port], { ready: /Ready in/, cwd, env })
}
