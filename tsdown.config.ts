import { existsSync } from 'node:fs'
import { resolve } from 'node:path'
import { defineConfig, type UserConfig } from 'tsdown'
import { sourceEntries } from './scripts/lib/entries.ts'

const entry = Object.fromEntries(
  Object.entries(sourceEntries)
    .filter(([, file]) => existsSync(file))
    .map(([name, file]) => [name.split('/').slice(1).join('-') || 'index', file]),
)

// All entries of a format are one build, so that they share one client and one React context.
const shared: UserConfig = {
  entry,
  platform: 'neutral',
  target: 'es2022',
  dts: { compilerOptions: { stripInternal: true } },
  logLevel: 'warn',
  checks: { pluginTimings: false },
  deps: { neverBundle: [/^node:/] },
  outputOptions: {
    banner: ({ fileName }) => (/^(react|devtools|ai-sdk)\.c?js$/.test(fileName) ? "'use client';" : ''),
  },
}

export default defineConfig([
  {
    ...shared,
    entry: { ...entry, 'ai-sdk.node': resolve('react-hooks/ai-sdk/index.node.ts') },
    format: 'esm',
    copy: ['schema.json', { from: 'pkg/paperclip_bg.wasm', rename: 'paperclip.wasm' }],
  },
  // Only Node and Jest load this one: the `module` export condition sends a bundler's `require` to the other.
  {
    ...shared,
    format: 'cjs',
    outDir: 'dist/cjs',
    alias: { './inflate': resolve('js/bridge/inflate.node.ts') },
    inputOptions: {
      transform: { inject: { TextDecoder: ['node:util', 'TextDecoder'], TextEncoder: ['node:util', 'TextEncoder'] } },
    },
  },
])
