import { root, serverBinary } from './paths'
import { PRINTED_ADDRESS, startProcess } from './process'
import { fail, runInBackground } from './run'
import { requireRust } from './wasm-tools'

/**
 * Builds the server, and returns the binary's path. A demo or an example takes the debug build, which is ready several
 * times sooner and has an optimised analyzer too.
 */
export async function buildServer(profile: 'debug' | 'release' = 'debug'): Promise<string> {
  if (!process.env.PAPERCLIP_SERVER_BIN) {
    requireRust()
    const options = profile === 'release' ? ['--release', '--locked'] : []
    await runInBackground('cargo', ['build', '--package', 'paperclip-server', ...options])
  }
  return serverBinary(profile)
}

/** Builds and starts a server that ends when this script does, and the other way round. Returns its address. */
export async function startLocalServer(args: string[], env: Record<string, string> = {}): Promise<string> {
  const server = await startProcess(await buildServer(), args, {
    ready: PRINTED_ADDRESS,
    env: { PAPERCLIP_PORT: process.env.PAPERCLIP_PORT ?? '0', ...env },
    cwd: root,
    echo: true,
  }).catch(() => fail('The server did not start.'))
  void server.exited.then((code) => process.exit(code ?? 1))
  return server.announced
}
