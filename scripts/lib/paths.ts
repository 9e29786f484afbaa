import { homedir } from 'node:os'
import { dirname, join, resolve } from 'node:path'
import { fileURLToPath } from 'node:url'

export const root = resolve(dirname(fileURLToPath(import.meta.url)), '../..')

/** Outside the checkout, so that a fresh clone or a git install does not build the tools again. */
export const cacheDir = join(process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache'), 'paperclip')

export const targetDir = resolve(root, process.env.CARGO_TARGET_DIR ?? 'target')

export function serverBinary(profile: 'debug' | 'release'): string {
  return process.env.PAPERCLIP_SERVER_BIN ?? join(targetDir, profile, 'paperclip-server')
}
