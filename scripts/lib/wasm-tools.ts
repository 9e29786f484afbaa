import { existsSync, mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fingerprint } from './fingerprint'
import { cacheDir } from './paths'
import { fail, outputOf, run, runInBackground } from './run'

export const WASM_TARGET = 'wasm32-unknown-unknown'

export function requireRust(): void {
  if (!outputOf('rustc', ['--version']))
    fail('Building Paperclip needs Rust, and `rustc` is not on PATH. Install it from https://rustup.rs.')
}

export function installWasmTarget(): void {
  requireRust()
  const libraries = outputOf('rustc', ['--print', 'target-libdir', '--target', WASM_TARGET])
  if (!libraries || !existsSync(libraries)) run('rustup', ['target', 'add', WASM_TARGET])
}

/** Compiles `scripts/bindgen` unless the cache has it, and returns the program's path. */
export async function installBindgen(): Promise<string> {
  const sources = ['Cargo.toml', 'Cargo.lock', 'src'].map((name) => `scripts/bindgen/${name}`)
  const folder = join(cacheDir, `bindgen-${fingerprint(sources).slice(0, 12)}`)
  const program = join(folder, 'bin/paperclip-bindgen')
  if (existsSync(program)) return program
  console.error(`Installing wasm-bindgen into ${folder}. This happens once.`)
  const scratch = mkdtempSync(join(tmpdir(), 'paperclip-bindgen-'))
  // Unoptimised, it compiles in a fraction of the time and still runs in seconds.
  const options = ['--root', folder, '--target-dir', scratch, '--force', '--locked', '--debug', '--quiet']
  await runInBackground('cargo', ['install', '--path', 'scripts/bindgen', ...options])
  rmSync(scratch, { recursive: true })
  return program
}
