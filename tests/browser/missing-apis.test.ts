// No API that is missing or throws takes the page down, or lets a job be paid for unseen.
import { describe, expect } from 'vitest'
import { launchFirefox } from '../support'
import { eventually, isLazyChunk, rig, Tab } from './rig'

const test = rig({ mode: 'production' })
const ann = { scope: 'ann', history: true }

describe('in Firefox, a provider with a scope runs in memory', () => {
  const [BLOCK_THIRD_PARTY, BLOCK_ALL] = [1, 2]

  async function openFirefox(cookieBehavior, onTestFinished) {
    const firefox = await launchFirefox({ 'network.cookie.cookieBehavior': cookieBehavior })
    onTestFinished(() => firefox.close())
    const [page, errors] = [await firefox.newPage(), []]
    page.on('pageerror', (error) => errors.push(String(error)))
    return { page, errors }
  }

  async function expectRunsInMemory(tab, job, errors) {
    await eventually(async () => errors.length > 0 || expect(await tab.state()).toMatchObject({ restoring: false }))
    expect(errors).toEqual([])
    await tab.start(job.finish('in memory').request)
    await tab.shows({ status: 'completed', text: 'in memory', cacheStatus: 'unavailable', clips: [] })
    expect(await tab.run(() => document.querySelector('output').textContent)).toBe('in memory')
    expect((await tab.call('clear')).error).toBeUndefined()
    await tab.shows({ status: 'idle', text: '' })
    expect(errors).toEqual([])
  }

  test('with cookies blocked', async ({ job, proxy, onTestFinished }) => {
    const { page, errors } = await openFirefox(BLOCK_ALL, onTestFinished)
    await page.goto(Tab.url(proxy.url, ann))
    await expectRunsInMemory(new Tab(page), job, errors)
  })

  test('in a cross-site iframe with third-party cookies blocked', async ({ job, proxy, onTestFinished }) => {
    const { page, errors } = await openFirefox(BLOCK_THIRD_PARTY, onTestFinished)
    await page.goto(Tab.url(`http://localhost:${proxy.port}`, { scope: null }))
    await page.evaluate(
      (src) =>
        new Promise((onload) =>
          document.body.append(Object.assign(document.createElement('iframe'), { src, onload })),
        ).then(() => {}),
      Tab.url(proxy.url, ann),
    )
    await expectRunsInMemory(new Tab(page.mainFrame().childFrames()[0]), job, errors)
  })
})

/** Makes the property at `path` missing, throw when it is read, or throw or reject when it is called. */
function sabotage([path, failure]) {
  // A new tab's blank page lacks some of these.
  if (!isSecureContext) return
  const names = path.split('.')
  const [name, owner] = [names.pop(), names.reduce((object, name) => object[name], window)]
  function deny() {
    throw new DOMException('The operation is insecure.', 'SecurityError')
  }
  const descriptors = {
    'is missing': { value: undefined },
    'cannot be read': { get: deny },
    throws: { value: deny },
    rejects: { value: async () => deny() },
  }
  Object.defineProperty(owner, name, descriptors[failure])
}

test.for([
  ['BroadcastChannel', 'throws'],
  ['BroadcastChannel', 'is missing'],
  ['sessionStorage', 'cannot be read'],
  ['Storage.prototype.setItem', 'throws'],
  ['navigator.serviceWorker', 'cannot be read'],
  ['navigator.locks.request', 'rejects'],
  ['navigator.storage', 'is missing'],
  ['navigator.storage.persist', 'rejects'],
  ['indexedDB.databases', 'is missing'],
])('a job, a reload, a pin and a logout work when %s %s', async (broken, { open, job, context }) => {
  await context.addInitScript(sabotage, broken)
  const tab = await open(ann)
  const clipId = await tab.begin(job, 'a')
  await tab.hasCached({ clipId, status: 'streaming' })
  await tab.reload()
  job.finish('b')
  await tab.shows({ clipId, status: 'completed', text: 'ab' })
  expect(await tab.call('pin', clipId)).toEqual({})
  expect(await tab.call('clear')).toEqual({})
  await tab.reload()
  await tab.shows({ status: 'idle', restoring: false, clips: [] })
})

test('a job runs in memory when indexedDB cannot be read', async ({ open, job, context }) => {
  await context.addInitScript(sabotage, ['indexedDB', 'cannot be read'])
  const tab = await open(ann)
  const clipId = await tab.start(job.finish('in memory').request)
  await tab.shows({ status: 'completed', text: 'in memory', cacheStatus: 'unavailable' })
  expect(await tab.call('remove', clipId)).toEqual({})
})

/** No browser at hand lacks SIMD, so this refuses each module that has the first byte of a SIMD instruction. */
function refuseSimd() {
  const hasSimd = (bytes) => new Uint8Array(bytes.buffer ?? bytes).includes(0xfd)
  const check = (bytes) => {
    if (hasSimd(bytes)) throw new WebAssembly.CompileError('Wasm SIMD unsupported')
    return bytes
  }
  const { Module, compile, instantiate, validate } = WebAssembly
  Object.assign(WebAssembly, {
    Module: new Proxy(Module, { construct: (_, [bytes]) => new Module(check(bytes)) }),
    compile: async (bytes) => compile(check(bytes)),
    instantiate: async (bytes, imports) => instantiate(check(bytes), imports),
    validate: (bytes) => !hasSimd(bytes) && validate(bytes),
  })
}

describe.for([{}, ann])('with the options %o', (config) => {
  test.for([
    ['DecompressionStream', () => delete window.DecompressionStream],
    ['SIMD', refuseSimd],
  ])('no %s is CLIP_UNSUPPORTED, and no job is sent', async ([_, remove], { open, job, context, proxy }) => {
    await context.addInitScript(remove)
    const tab = await open(config)
    await tab.start(job.request)
    const { error } = await tab.shows({ status: 'error', clipId: expect.any(String) })
    expect(error.code).toBe('CLIP_UNSUPPORTED')
    // A start may ask who the user is while the module loads.
    expect(proxy.exchanges.filter(({ endpoint }) => endpoint !== 'hello')).toEqual([])
  })
})

// Most browsers remember an `import()` that has failed, so for them it fails until a reload, as it does here.
test('a list says so when its code fails to load', async ({ context, open, problems }) => {
  await context.route(isLazyChunk, (route) => route.abort())
  const tab = await open({ list: {} })
  await tab.shows({ list: { clips: [], loading: false, error: { code: 'CLIP_INTERRUPTED' } } })
  problems.take()
})

test('when a lazy chunk fails to load, the error says to reload, and no job is paid for', async ({
  open,
  job,
  context,
}) => {
  await context.route(isLazyChunk, (route) => route.abort())
  const tab = await open()
  await tab.start(job.finish('loaded').request)
  await tab.shows({ status: 'error', error: { suggestion: expect.stringMatching(/reload/i) } })
  expect(job.runs).toEqual([])
  await context.unrouteAll()
  await tab.reload()
  await tab.start(job.request)
  await tab.shows({ status: 'completed', text: 'loaded' })
})
