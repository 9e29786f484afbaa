import { existsSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { cacheDir } from './paths'
import { fail, outputOf, run } from './run'

/** What the tests run, by Debian package, with the names that each has on PATH. */
const PROGRAMS = {
  chromium: { variable: 'CHROMIUM_BIN', names: ['chromium', 'chromium-browser', 'google-chrome'] },
  'firefox-esr': { variable: 'FIREFOX_BIN', names: ['firefox-esr', 'firefox'] },
  'webkit2gtk-driver': { variable: 'WEBKIT_DRIVER_BIN', names: ['WebKitWebDriver'] },
  xvfb: { variable: 'XVFB_BIN', names: ['Xvfb'] },
  'redis-server': { variable: 'REDIS_BIN', names: ['redis-server'] },
  'redis-tools': { variable: 'REDIS_CLI_BIN', names: ['redis-cli'] },
  'nginx-light': { variable: 'NGINX_BIN', names: ['nginx'] },
  python3: { variable: 'PYTHON_BIN', names: ['python3'] },
  curl: { variable: 'CURL_BIN', names: ['curl'] },
}
type Program = keyof typeof PROGRAMS

function find(program: Program): string | undefined {
  const { variable, names } = PROGRAMS[program]
  const folders = [...(process.env.PATH ?? '').split(delimiter), '/usr/sbin']
  return process.env[variable] ?? names.flatMap((name) => folders.map((folder) => join(folder, name))).find(existsSync)
}

/** Debian has no S3 server, so this one comes from conda-forge. */
const S3_SERVER = { package: 'seaweedfs=4.18', folder: join(cacheDir, 'seaweedfs') }

export const s3ServerPath = (): string => process.env.WEED_BIN ?? join(S3_SERVER.folder, 'bin/weed')

export function installS3Server(): void {
  if (existsSync(s3ServerPath())) return
  if (!outputOf('micromamba', ['--version']))
    fail(
      "The tests need SeaweedFS. Install micromamba so that they can fetch it, or set WEED_BIN to SeaweedFS's `weed`.",
    )
  run('micromamba', [
    'create',
    '--quiet',
    '--yes',
    '--prefix',
    S3_SERVER.folder,
    '-c',
    'conda-forge',
    S3_SERVER.package,
  ])
}

export function programPath(program: Program): string {
  const path = find(program)
  if (!path) throw new Error(`The tests need ${program}. Install it, or set ${PROGRAMS[program].variable} to its path.`)
  return path
}

/** Installs the missing programs where apt needs no password; elsewhere says what to install. */
export function installPrograms(): void {
  const missing: string[] = (Object.keys(PROGRAMS) as Program[]).filter((program) => !find(program))
  // Debian's Python leaves out what `python3 -m venv` needs.
  if (outputOf(find('python3') ?? 'python3', ['-c', 'import ensurepip']) === undefined) missing.push('python3-venv')
  if (missing.length === 0) return
  const asRoot = process.getuid?.() === 0 ? [] : ['sudo', '--non-interactive']
  const apt = [...asRoot, 'env', 'DEBIAN_FRONTEND=noninteractive', 'apt-get', '-qq']
  if (!outputOf('env', [...apt, '--version']))
    fail(
      `The tests need these programs, named as Debian's packages: ${missing.join(', ')}. Install them and try again.`,
    )
  console.error(`Installing ${missing.join(', ')} with apt.`)
  run('env', [...apt, 'update'])
  run('env', [...apt, 'install', '--yes', '--no-install-recommends', ...missing])
}
