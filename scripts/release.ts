// `npm run release`: writes the client's and the server's tarballs to release/, with a binary for this platform.
// With `-- --binaries DIR` it packs `DIR/<platform>/paperclip-server` for every platform instead.
import { existsSync, mkdirSync, readdirSync, rmSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { parseArgs } from 'node:util'
import { packClient } from './lib/package'
import { root, serverBinary } from './lib/paths'
import { fail, run } from './lib/run'
import { buildServer } from './lib/server'
import { binaryName, packServer, PLATFORMS, THIS_PLATFORM } from './lib/server-packages'

const { values } = parseArgs({ options: { binaries: { type: 'string' } } })
const folder = join(root, 'release')

function binariesIn(dir: string): Record<string, string> {
  const entries = PLATFORMS.map((platform) => [platform, resolve(dir, platform, binaryName(platform))] as const)
  const missing = entries.map(([, path]) => path).filter((path) => !existsSync(path))
  return missing.length > 0 ? fail(`These binaries are missing:\n${missing.join('\n')}`) : Object.fromEntries(entries)
}

const binaries = values.binaries ? binariesIn(values.binaries) : { [THIS_PLATFORM]: serverBinary('release') }
const serverBuild = values.binaries ? undefined : buildServer('release')
run('npm', ['run', '--silent', 'build'])
await serverBuild

rmSync(folder, { recursive: true, force: true })
mkdirSync(folder)
await Promise.all([packClient(folder), packServer(folder, binaries)])
console.log(`\nThe release files are in ${folder}:\n${readdirSync(folder).join('\n')}`)
