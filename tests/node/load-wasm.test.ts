import { readFileSync } from 'node:fs'
import { afterEach, beforeEach, expect, onTestFinished, test, vi } from 'vitest'
import { serve } from '../support/http'

const bytes = readFileSync(new URL('../../pkg/paperclip_bg.wasm', import.meta.url))
let loadWasm, instantiate

beforeEach(async () => {
  vi.resetModules()
  ;({ loadWasm } = await import('../../js/bridge/load'))
  instantiate = vi.spyOn(WebAssembly, 'instantiate')
})

afterEach(() => {
  vi.unstubAllGlobals()
  vi.restoreAllMocks()
})

// Node's own fetch instantiates a module too.
const ours = () => instantiate.mock.calls.filter(([, imports]) => /paperclip/.test(Object.keys(imports).join()))

test('ten callers in one tick share one instance, of the bytes that were built', async () => {
  const modules = await Promise.all(Array.from({ length: 10 }, () => loadWasm()))
  expect(new Set([...modules, await loadWasm()]).size).toBe(1)
  expect(ours()).toHaveLength(1)
  expect(bytes.equals(Buffer.from(ours()[0][0]))).toBe(true)
})

test("a failed download of the user's own copy is tried again", async () => {
  let requests = 0
  const host = await serve((_, response) => {
    if (++requests === 1) response.writeHead(503).end()
    else response.writeHead(200, { 'content-type': 'application/wasm' }).end(bytes)
  })
  onTestFinished(host.stop)
  await expect(loadWasm(host.url)).rejects.not.toHaveProperty('code', 'CLIP_UNSUPPORTED')
  await loadWasm(host.url)
  expect(requests).toBe(2)
})

test('takes a compiled module', async () => {
  const module = await WebAssembly.compile(bytes)
  await loadWasm(module)
  expect(ours()[0][0]).toBe(module)
})

test('a `wasm` option that is not the module is named as the cause', async () => {
  await expect(loadWasm(Buffer.from('<!doctype html>'))).rejects.toMatchObject({
    code: 'CLIP_UNSUPPORTED',
    suggestion: expect.stringContaining('`wasm` option'),
  })
})

test('without WebAssembly the error has a remedy', async () => {
  vi.stubGlobal('WebAssembly', undefined)
  await expect(loadWasm()).rejects.toMatchObject({
    code: 'CLIP_UNSUPPORTED',
    suggestion: expect.stringContaining('WebAssembly turned on'),
  })
})
