import { cpSync, existsSync, readFileSync, rmSync } from 'node:fs'
import { basename, join } from 'node:path'
import { inject } from 'vitest'
import { installApp, runIn } from '../../scripts/lib/package'
import { tempDir } from '../support'

/** An installed copy of an app outside the checkout, where only the packed package can be found. */
export async function freshApp(source: string, more?: string[]): Promise<string> {
  const dir = tempDir('app')
  cpSync(source, dir, {
    recursive: true,
    filter: (path) => !['node_modules', '.next', '.venv'].includes(basename(path)),
  })
  cpSync(join(inject('sharedInstall'), 'paperclip-client.tgz'), join(dir, 'paperclip-client.tgz'))
  if (JSON.parse(readFileSync(join(dir, 'package.json'), 'utf8')).dependencies?.next) await linkSharedModules(dir)
  await installApp(dir, more)
  return dir
}

/** npm then only adds and removes what differs. The links are hard, since Turbopack follows none out of the app. */
async function linkSharedModules(dir: string): Promise<void> {
  await runIn(dir, ['cp', '-al', join(inject('sharedInstall'), 'node_modules'), '.'])
  // npm writes this file in place, which would change every app's copy.
  rmSync(join(dir, 'node_modules/.package-lock.json'))
}

/** Tells whether any Node process that was given `env` has loaded the WebAssembly module. */
export function wasmProbe(dir: string, name: string): { env: Record<string, string>; loaded(): boolean } {
  const file = join(dir, `${name}.probe`)
  const preload = `--require ${JSON.stringify(join(import.meta.dirname, 'wasm-probe.cjs'))}`
  return { env: { NODE_OPTIONS: preload, WASM_PROBE: file }, loaded: () => existsSync(file) }
}
