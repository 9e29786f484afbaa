#!/usr/bin/env node
// The npm package's command. It runs the binary from this platform's package, and ends as that does.
import { spawn } from 'node:child_process'
import { createRequire } from 'node:module'
import { constants } from 'node:os'

const require = createRequire(import.meta.url)
const platform = `${process.platform}-${process.arch}`
const isWindows = process.platform === 'win32'

function fail(message: string): never {
  console.error(`paperclip-server: ${message}`)
  process.exit(1)
}

function findBinary(): string {
  const { optionalDependencies } = require('./package.json') as { optionalDependencies: Record<string, string> }
  const name = `paperclip-server-${platform}`
  const version = optionalDependencies[name]
  if (!version) {
    const platforms = Object.keys(optionalDependencies).map((name) => name.replace('paperclip-server-', ''))
    fail(
      `These release files have no binary for ${platform}, only for ${platforms.join(', ')}. ` +
        'Build the server with Rust on this platform, or use the Dockerfile.',
    )
  }
  try {
    return require.resolve(`${name}/paperclip-server${isWindows ? '.exe' : ''}`)
  } catch {
    fail(
      `The package with the binary is missing. Install ${name}-${version}.tgz too, and do not omit optional ` +
        'dependencies. On Linux it needs glibc, which Alpine does not have.',
    )
  }
}

const binary = findBinary()
// This comes before the start, so that no signal can leave the server behind.
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) {
  // On Windows, Ctrl-C reaches the server by itself, and `kill` would give it no time to stop.
  process.on(signal, () => isWindows || server.kill(signal))
}
// npx runs this through a shell. Some shells, such as Debian's, die of a signal without passing it on.
if (process.env.npm_command === 'exec' && process.env.npm_lifecycle_script?.includes('paperclip-server')) {
  const shell = process.ppid
  setInterval(() => process.ppid === shell || server.kill('SIGTERM'), 200)
}

const server = spawn(binary, process.argv.slice(2), { stdio: 'inherit' })
server.on('error', (cause) => fail(`Cannot run ${binary}: ${cause.message}`))
// A shell reports a death by signal in the same way.
server.on('exit', (code, signal) => process.exit(code ?? 128 + constants.signals[signal!]))
