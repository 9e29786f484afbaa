import { root, serverBinary } from './paths'
import { PRINTED_ADDRESS, startProcess } from './process'
import { fail, runInBackground } from './run'
import { requireRust } from './wasm-tools'

/**
 * Builds the server for a demo or an example, and returns the binary's path. The release profile would take three times
 * as long, and the dev profile already optimises the analyzer.
 */
export async function buildServer(): Promise<string> {
  if (!process.env.PAPERCLIP_SERVER_BIN) {
    requireRust()
    await runInBackground('cargo', ['build', '--package', 'paperclip-server'])
  }
  return serverBinary('debug')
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
