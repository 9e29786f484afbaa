import { execFile } from 'node:child_process'
import { renameSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { promisify, stripVTControlCharacters } from 'node:util'
import { root } from './paths'

/** Runs a command in an app's folder, and returns what it printed. A failure holds that too. */
export async function runIn(cwd: string, [command, ...args]: string[], env: NodeJS.ProcessEnv = {}): Promise<string> {
  try {
    const { stdout, stderr } = await promisify(execFile)(command!, args, { cwd, env: { ...process.env, ...env } })
    return stripVTControlCharacters(stdout + stderr)
  } catch (cause) {
    throw new Error(`${(cause as Error).message}\n${(cause as { stdout?: string }).stdout}`, { cause })
  }
}

/** Packs the built package as `paperclip-client.tgz` in a folder, and returns that file's path. */
export async function packInto(folder: string): Promise<string> {
  const printed = await runIn(root, ['npm', 'pack', '--ignore-scripts', '--silent', '--pack-destination', folder])
  const tarball = join(folder, 'paperclip-client.tgz')
  renameSync(join(folder, printed.trim()), tarball)
  return tarball
}

/** Installs an app whose folder has the `paperclip-client.tgz` that it depends on, and any `more` packages. */
export async function installApp(folder: string, more: string[] = []): Promise<void> {
  // npm would keep an earlier build of the same version.
  rmSync(join(folder, 'node_modules/paperclip-client'), { recursive: true, force: true })
  const options = ['--no-package-lock', '--ignore-scripts', '--include=dev', '--prefer-offline', '--no-audit']
  await runIn(folder, ['npm', 'install', ...options, ...more])
}
