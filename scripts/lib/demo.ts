import { randomBytes } from 'node:crypto'
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { build } from 'vite'
import { startBackend, type Backend } from '../../www/backend'
import { connectProvider, type ModelProvider } from '../../www/backend/chat-job'
import { cacheDir, root } from './paths'
import { fail, run } from './run'
import { buildServer } from './server'

/** The secret is kept, so that a link that was shared still works after the next `npm start`. */
function loginSecret(): string {
  const path = join(cacheDir, 'demo-secret')
  mkdirSync(cacheDir, { recursive: true })
  if (!existsSync(path)) writeFileSync(path, randomBytes(32).toString('hex'), { mode: 0o600 })
  return readFileSync(path, 'utf8')
}

function chatProvider(): ModelProvider | undefined {
  const { PAPERCLIP_UPSTREAM: url, PAPERCLIP_UPSTREAM_KIND: kind, PAPERCLIP_UPSTREAM_KEY: key } = process.env
  try {
    return url ? connectProvider(kind, url, key) : undefined
  } catch (error) {
    return fail((error as Error).message)
  }
}

function refuseUnusableFlags(serverArgs: string[]): void {
  const hasFlag = (...flags: string[]): boolean => serverArgs.some((arg) => flags.includes(arg.split('=')[0]!))
  if (hasFlag('--host')) fail('The demo signs every visitor in as its owner, so it serves only this computer.')
  if (hasFlag('--upstream', '--upstream-kind', '--routes', '--allow-model')) {
    fail(
      "The demo runs its own worker. Name the chat's model server in PAPERCLIP_UPSTREAM and PAPERCLIP_UPSTREAM_KIND.",
    )
  }
}

/** Builds everything, starts the server with `serverArgs`, and serves the demo in front of it. */
export async function startDemo(serverArgs: string[]): Promise<Backend> {
  refuseUnusableFlags(serverArgs)
  const provider = chatProvider()
  // The module's build mostly uses one core, so the server's goes on beside it.
  const serverBuild = buildServer()
  run('npm', ['run', '--silent', 'build:wasm'])
  // A build rather than Vite's development server, whose modules a service worker could not keep.
  await build({ root: join(root, 'www'), logLevel: 'warn' })

  return startBackend({
    server: {
      binary: await serverBuild,
      args: serverArgs,
      cwd: root,
      echo: true,
      onExit: (code) => process.exit(code ?? 1),
    },
    site: { dir: join(root, 'www/dist') },
    secret: process.env.PAPERCLIP_JWT_SECRET ?? loginSecret(),
    provider,
  }).catch((error: Error) => fail(`The demo did not start. ${error.message}`))
}
