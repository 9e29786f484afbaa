import { join } from 'node:path'
import { build, preview } from 'vite'
import { root } from './paths'
import { run } from './run'
import { buildServer, startLocalServer } from './server'

/** Builds everything, starts the server with `serverArgs`, and serves the demo in front of it. */
export async function startDemo(serverArgs: string[]): Promise<{ serverUrl: string; demoUrl: string }> {
  // The module's build mostly uses one core, so the server's goes on beside it.
  const serverBuild = buildServer()
  run('npm', ['run', '--silent', 'build:wasm'])
  // A build rather than Vite's development server, whose modules a service worker could not keep.
  const config = { root: join(root, 'www'), logLevel: 'warn' } as const
  await build(config)

  await serverBuild
  const serverUrl = await startLocalServer(serverArgs)
  process.env.PAPERCLIP_URL = serverUrl
  const demo = await preview(config)
  return { serverUrl, demoUrl: demo.resolvedUrls!.local[0]! }
}
