import { onTestFinished, test } from 'vitest'
import type { ServerOptions } from './server'
import { startScriptedServer, type ScriptedJob, type ScriptedServer } from './scripted-worker'

/** Hands a fixture to its test, and stops it afterwards. */
export async function using<T extends { stop(): unknown } | { close(): unknown }>(
  resource: T,
  provide: (resource: T) => unknown,
): Promise<void> {
  try {
    await provide(resource)
  } finally {
    await ('stop' in resource ? resource.stop() : resource.close())
  }
}

/** Stops a server or a process when the present test has finished. */
export async function stoppedLater<T extends { stop(signal?: NodeJS.Signals): unknown }>(
  starting: Promise<T>,
  signal: NodeJS.Signals = 'SIGTERM',
): Promise<T> {
  const started = await starting
  onTestFinished(async () => void (await started.stop(signal)))
  return started
}

/** A `test` with the real server, which a file's tests share, and a job on it. */
export function withServer(options: ServerOptions = {}) {
  return test.extend<{ $file: { server: ScriptedServer }; $test: { job: ScriptedJob } }>({
    // eslint-disable-next-line no-empty-pattern -- Vitest reads a fixture's needs from this pattern
    server: [async ({}, provide) => using(await startScriptedServer(options), provide), { scope: 'file' }],
    job: ({ server }, provide) => provide(server.job()),
  })
}
