import { execFile } from 'node:child_process'
import { cpSync, mkdtempSync, renameSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { promisify, stripVTControlCharacters } from 'node:util'
import client from '../../package.json' with { type: 'json' }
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

/** Packs the files that `addFiles` writes, with a manifest and the licence. Returns the path of the tarball in `folder`. */
export async function pack(
  folder: string,
  manifest: { name: string },
  addFiles: (dir: string) => void,
): Promise<string> {
  const dir = mkdtempSync(join(tmpdir(), 'paperclip-pack-'))
  try {
    const { version, license } = client
    writeFileSync(join(dir, 'package.json'), JSON.stringify({ ...manifest, version, license }, null, 2))
    cpSync(join(root, 'LICENSE'), join(dir, 'LICENSE'))
    addFiles(dir)
    await runIn(dir, ['npm', 'pack', '--silent', '--pack-destination', folder])
    return join(folder, `${manifest.name}-${version}.tgz`)
  } finally {
    rmSync(dir, { recursive: true })
  }
}

/** Packs the built client. npm 12 would take its `prepare` for an install script, and ask the user to approve it. */
export function packClient(folder: string): Promise<string> {
  const { scripts: _scripts, devDependencies: _devDependencies, prettier: _prettier, ...manifest } = client
  return pack(folder, manifest, (dir) => {
    for (const path of [...client.files, 'README.md']) cpSync(join(root, path), join(dir, path), { recursive: true })
  })
}

/** The same, under the name `paperclip-client.tgz`. */
export async function packInto(folder: string): Promise<string> {
  const tarball = join(folder, 'paperclip-client.tgz')
  renameSync(await packClient(folder), tarball)
  return tarball
}

/** Installs an app whose folder has the `paperclip-client.tgz` that it depends on, and any `more` packages. */
export async function installApp(folder: string, more: string[] = []): Promise<void> {
  // npm would keep an earlier build of the same version.
  rmSync(join(folder, 'node_modules/paperclip-client'), { recursive: true, force: true })
  const options = ['--no-package-lock', '--ignore-scripts', '--include=dev', '--prefer-offline', '--no-audit']
  await runIn(folder, ['npm', 'install', ...options, ...more])
}
