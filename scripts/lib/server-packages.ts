// The server for npm: one package with the command, and one with the binary for each platform. npm installs only the
// optional dependency whose `os` and `cpu` fit.
import { transformSync } from 'esbuild'
import { chmodSync, copyFileSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import client from '../../package.json' with { type: 'json' }
import { pack } from './package'
import { root } from './paths'

/** In Node's words. `.github/workflows/release.yml` builds a binary for each. */
export const PLATFORMS = ['linux-x64', 'linux-arm64', 'darwin-x64', 'darwin-arm64', 'win32-x64']
export const THIS_PLATFORM = `${process.platform}-${process.arch}`

export const binaryName = (platform: string): string => `paperclip-server${platform.startsWith('win32') ? '.exe' : ''}`

/** Writes the tarballs into `folder`. `binaries` has the path of each platform's binary. */
export async function packServer(folder: string, binaries: Record<string, string>): Promise<void> {
  // It names only these, or npm would take the others from whoever has those names on the registry.
  const platforms = Object.keys(binaries)
  await Promise.all([
    packCommand(folder, platforms),
    ...Object.entries(binaries).map(([platform, binary]) => packBinary(folder, platform, binary)),
  ])
}

function packCommand(folder: string, platforms: string[]): Promise<string> {
  const manifest = {
    name: 'paperclip-server',
    description: 'The Paperclip server',
    type: 'module',
    engines: client.engines,
    bin: { 'paperclip-server': 'launcher.js' },
    optionalDependencies: Object.fromEntries(platforms.map((name) => [`paperclip-server-${name}`, client.version])),
  }
  const { code } = transformSync(readFileSync(join(root, 'server/npm/launcher.ts')), { loader: 'ts', target: 'node20' })
  return pack(folder, manifest, (dir) => writeFileSync(join(dir, 'launcher.js'), code, { mode: 0o755 }))
}

function packBinary(folder: string, platform: string, binary: string): Promise<string> {
  const [os, cpu] = platform.split('-')
  const manifest = {
    name: `paperclip-server-${platform}`,
    description: `The Paperclip server's binary for ${platform}`,
    os: [os],
    cpu: [cpu],
    libc: os === 'linux' ? ['glibc'] : undefined,
    // Yarn would otherwise leave the binary in a zip file.
    preferUnplugged: true,
  }
  return pack(folder, manifest, (dir) => {
    const copy = join(dir, binaryName(platform))
    copyFileSync(binary, copy)
    // A workflow's artifact loses its mode.
    chmodSync(copy, 0o755)
  })
}
