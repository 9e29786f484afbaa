import { spawn, spawnSync } from 'node:child_process'
import { root } from './paths'

export function fail(message: string): never {
  console.error(message)
  process.exit(1)
}

/** Runs a command in the checkout, showing its output. If it fails, so does the script. */
export function run(command: string, args: string[], env: NodeJS.ProcessEnv = {}): void {
  const { status, error } = spawnSync(command, args, { cwd: root, stdio: 'inherit', env: { ...process.env, ...env } })
  if (status !== 0) failCommand(command, args, error)
}

/** The same, but the script goes on meanwhile. The command ends with the script at the latest. */
export function runInBackground(command: string, args: string[], env: NodeJS.ProcessEnv = {}): Promise<void> {
  const child = spawn(command, args, { cwd: root, stdio: 'inherit', env: { ...process.env, ...env } })
  process.once('exit', () => child.kill())
  child.once('error', (error) => failCommand(command, args, error))
  return new Promise((resolve) =>
    child.once('exit', (status) => (status === 0 ? resolve() : failCommand(command, args))),
  )
}

function failCommand(command: string, args: string[], error?: Error): never {
  fail(`Failed: ${command} ${args.join(' ')}${error ? `\n${error.message}` : ''}`)
}

/** What a command prints, or `undefined` if it is missing or fails. */
export function outputOf(command: string, args: string[]): string | undefined {
  const { status, stdout } = spawnSync(command, args, { cwd: root, encoding: 'utf8' })
  return status === 0 ? stdout.trim() : undefined
}
