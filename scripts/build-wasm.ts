// Builds pkg/: the module, its glue, and the module again as text that any bundler can carry.
import { gzipAsync } from '@gfx/zopfli'
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { homedir } from 'node:os'
import { join } from 'node:path'
import { fingerprint } from './lib/fingerprint'
import { root, targetDir } from './lib/paths'
import { fail, outputOf, run } from './lib/run'
import { installBindgen, installWasmTarget, WASM_TARGET } from './lib/wasm-tools'

const MODULE = 'pkg/paperclip_bg.wasm'
// Inlining every function that has one caller makes the module smaller, but its gzipped form larger. Sorting by name
// puts the copies of a generic function side by side, where gzip finds them. A second round finds another 1%.
const WASM_OPT_FLAGS = [
  '-Oz',
  '-Oz',
  '--one-caller-inline-max-function-size=30',
  '--reorder-functions-by-name',
  '--strip-producers',
  '--strip-target-features',
  '--enable-simd',
  '--enable-bulk-memory',
  '--enable-nontrapping-float-to-int',
]

// Cargo knows when it has nothing to do, but wasm-opt would take its half minute on every start and test.
const INPUTS = [
  'src',
  '.cargo',
  'Cargo.toml',
  'Cargo.lock',
  'package-lock.json',
  'scripts/build-wasm.ts',
  'scripts/bindgen/src',
]
const stampFile = join(root, 'pkg/built-from.txt')
const stamp = `${fingerprint(INPUTS)} ${outputOf('rustc', ['--version'])}\n`
if (existsSync(stampFile) && readFileSync(stampFile, 'utf8') === stamp) process.exit(0)
rmSync(stampFile, { force: true })

installWasmTarget()
const bindgen = installBindgen()

// Panic locations would otherwise carry the builder's folders to every browser.
const localFolders = {
  cargo: process.env.CARGO_HOME ?? join(homedir(), '.cargo'),
  rust: outputOf('rustc', ['--print', 'sysroot']) ?? fail('rustc did not name its sysroot.'),
}
const remaps = Object.entries(localFolders).map(([name, folder]) => `--remap-path-prefix=${folder}=${name}`)
const cargoOptions = ['--config', `target.${WASM_TARGET}.rustflags=${JSON.stringify(remaps)}`]

run('cargo', ['build', '--lib', '--target', WASM_TARGET, '--profile', 'wasm', ...cargoOptions], {
  // Either would replace the flags above and those in .cargo/config.toml.
  RUSTFLAGS: undefined,
  CARGO_ENCODED_RUSTFLAGS: undefined,
})
run(await bindgen, [join(targetDir, WASM_TARGET, 'wasm/paperclip.wasm'), 'pkg'])
run(join(root, 'node_modules/.bin/wasm-opt'), [MODULE, '--output', MODULE, ...WASM_OPT_FLAGS])

const wasm = readFileSync(join(root, MODULE))
// Zopfli's gzip is 6% smaller than zlib's.
const gzipped = Buffer.from(await gzipAsync(wasm, { numiterations: 5 }))
writeFileSync(join(root, 'pkg/inline.js'), `export const gzippedBase64 = '${gzipped.toString('base64')}'\n`)
writeFileSync(join(root, 'pkg/inline.d.ts'), 'export const gzippedBase64: string\n')
writeFileSync(stampFile, stamp)
console.error(`${MODULE}: ${wasm.length} bytes, ${gzipped.length} gzipped`)
