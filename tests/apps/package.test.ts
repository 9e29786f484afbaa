import { build } from 'esbuild'
import { readdirSync, readFileSync } from 'node:fs'
import { homedir } from 'node:os'
import { basename, join } from 'node:path'
import { beforeAll, expect, inject, test } from 'vitest'
import { runIn } from '../../scripts/lib/package'
import { root } from '../../scripts/lib/paths'
import { python } from '../../scripts/lib/python'
import { removeDir, tempDir } from '../support'

let tarball, unpacked

beforeAll(async () => {
  const dir = tempDir('package')
  tarball = join(inject('sharedInstall'), 'paperclip-client.tgz')
  await runIn(dir, ['tar', '-xzf', tarball])
  unpacked = join(dir, 'package')
  return () => removeDir(dir)
})

test('publint finds nothing', async () => {
  expect(await runIn(root, ['npx', 'publint', '--strict', tarball])).not.toMatch(/Errors|Warnings/)
})

test('the types resolve for import, require and bundlers', async () => {
  const options = ['--exclude-entrypoints', 'paperclip.wasm', 'schema.json']
  expect(await runIn(root, ['npx', 'attw', tarball, ...options])).toContain('No problems found')
})

test('its only dependencies are the frameworks, as optional peers', () => {
  const manifest = JSON.parse(readFileSync(join(unpacked, 'package.json')))
  expect({ ...manifest.dependencies, ...manifest.optionalDependencies }).toEqual({})
  const peers = ['@ai-sdk/react', 'ai', 'react', 'svelte', 'vue']
  expect(Object.keys(manifest.peerDependencies)).toEqual(peers)
  for (const peer of peers) expect(manifest.peerDependenciesMeta[peer].optional).toBe(true)
})

test('the worker entry loads nothing of the client, and nothing that only Node has', async () => {
  const entryPoints = [join(unpacked, 'dist/worker.js')]
  const { metafile } = await build({ entryPoints, bundle: true, platform: 'neutral', write: false, metafile: true })
  expect(Object.keys(metafile.inputs).map((file) => basename(file))).toEqual(['worker.js'])
})

test('the Python package installs with its types', async () => {
  const target = join(unpacked, '../python')
  await runIn(root, [python, '-m', 'pip', 'install', '--no-deps', '--target', target, './python'])
  expect(readdirSync(join(target, 'paperclip_worker'))).toContain('py.typed')
  const script = 'import paperclip_worker.sync as module; print(module.__file__)'
  expect(await runIn(target, [python, '-c', script])).toContain(target)
})

test("no file names the builder's folders", () => {
  const files = readdirSync(unpacked, { recursive: true }).filter((file) => /\.(wasm|c?js|c?ts)$/.test(file))
  const namesFolder = (file) => [root, homedir()].some((dir) => readFileSync(join(unpacked, file)).includes(`${dir}/`))
  expect(files).toContain('dist/paperclip.wasm')
  expect(files.filter(namesFolder)).toEqual([])
})
