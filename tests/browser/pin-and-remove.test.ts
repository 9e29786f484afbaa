import { describe, expect } from 'vitest'
import { eventually, rig, stored, untilStored } from './rig'

const test = rig({ mode: 'production' })
const ann = { scope: 'ann', history: true }

describe('pin()', () => {
  /** The list at the moment when `pin` resolves. */
  const pinAndList = (tab, clipId) => tab.run((id) => app.client.pin(id).then(() => app.client.clips()), clipId)

  test.for(['memory', 'none'])("stores a clip that is held with '%s'", async (cacheStrategy, { open, job, proxy }) => {
    const tab = await open({ ...ann, hook: { cacheStrategy } })
    const clipId = await tab.start(job.finish('kept').request)
    await tab.shows({ status: 'completed' })
    expect(await pinAndList(tab, clipId)).toMatchObject([{ clipId, status: 'completed', pinned: true }])
    expect(await tab.run(() => app.calls)).toEqual(['kept', 'complete'])
    proxy.goDown()
    await (await open({ ...ann, hook: { clipId } })).shows({ status: 'completed', text: 'kept' })
  })

  test('resolves with what the server has so far, and the rest follows', async ({ open, job }) => {
    const clipId = await (await open()).begin(job, 'so far')
    const tab = await open(ann)
    expect(await pinAndList(tab, clipId)).toMatchObject([{ clipId, status: 'streaming', pinned: true }])
    expect(JSON.stringify(await stored(tab))).toContain('so far')
    await tab.reload()
    job.finish(', and on')
    await tab.hasCached({ clipId, status: 'completed', pinned: true })
  })

  test('resolves with no server for a clip that is cached', async ({ open, job, proxy }) => {
    const tab = await open(ann)
    const clipId = await tab.complete(job, 'text')
    proxy.goDown()
    expect(await pinAndList(tab, clipId)).toMatchObject([{ clipId, pinned: true }])
  })

  test('rejects for a clip that the server does not know', async ({ open }) => {
    const tab = await open(ann)
    expect(await tab.call('pin', 'clp_unknown')).toMatchObject({ error: { code: 'CLIP_NOT_FOUND' } })
  })

  test('rejects where there is no IndexedDB', async ({ open, job, context }) => {
    await context.addInitScript(() => delete window.indexedDB)
    const tab = await open(ann)
    const clipId = await tab.start(job.finish('text').request)
    await tab.shows({ status: 'completed' })
    expect(await tab.call('pin', clipId)).toMatchObject({ error: { name: 'PaperclipError' } })
  })

  test("asks the browser to keep the origin's storage, which nothing else does", async ({ open, job }) => {
    const tab = await open(ann)
    await tab.run(() => {
      const { persist } = StorageManager.prototype
      window.persistCalls = 0
      StorageManager.prototype.persist = function () {
        window.persistCalls++
        return persist.call(this)
      }
    })
    const clipId = await tab.complete(job, 'text')
    await tab.call('pin', clipId, false)
    expect(await tab.run(() => persistCalls)).toBe(0)
    await tab.call('pin', clipId)
    expect(await tab.run(() => persistCalls)).toBe(1)
  })
})

describe('remove()', () => {
  test.for([
    { status: 'completed', server: false },
    { status: 'streaming', server: false },
    { status: 'streaming', server: true },
  ])('makes every tab let go, for good: %o', async ({ status, server }, { open, job, proxy }) => {
    const tab = await open(ann)
    const clipId = status === 'completed' ? await tab.complete(job, 'text') : await tab.begin(job, 'text')
    if (status === 'streaming') await untilStored(tab, clipId)
    const [byKey, byId] = [await open(ann), await open({ ...ann, hook: { clipId } })]
    for (const other of [byKey, byId]) await other.shows({ status, text: 'text' })

    expect(await tab.call('remove', clipId, { server })).toEqual({})
    for (const each of [byKey, byId, tab]) await each.shows({ status: 'idle', text: '', removed: true, clips: [] })
    await eventually(() => expect(proxy.underWay()).toEqual([]))
    await byKey.reload()
    await byKey.shows({ status: 'idle', restoring: false, clips: [] })
    expect(Object.keys(await stored(tab)).join()).not.toContain(clipId)
  })

  test('takes an unsent start out of the outbox of every tab', async ({ open, job, server, proxy }) => {
    const tab = await open(ann)
    proxy.goDown()
    const clipId = await tab.start(job.request)
    await tab.hasCached({ clipId, status: 'starting' })
    const other = await open(ann)
    await other.shows({ clipId, status: 'starting' })
    await other.call('remove', clipId)
    await tab.shows({ status: 'idle', removed: true })
    proxy.comeBack()
    await tab.goOnline()
    await tab.complete(server.job(), 'later')
    expect(job.runs).toEqual([])
  })
})

test("with no scope and the strategy 'indexeddb', a page's first call removes a cached clip", async ({ open, job }) => {
  const tab = await open({ cacheStrategy: 'indexeddb' })
  const clipId = await tab.complete(job, 'text')
  await untilStored(tab, clipId)
  await tab.run((id) => app.createClient({ cacheStrategy: 'indexeddb' }).remove(id), clipId)
  await eventually(async () => expect(JSON.stringify(await stored(tab))).not.toContain(`i/${clipId}`))
})

test('with no scope, nothing opens IndexedDB', async ({ open, job, context }) => {
  await context.addInitScript(() => {
    const { open } = IDBFactory.prototype
    window.opened = []
    IDBFactory.prototype.open = function (name, ...more) {
      window.opened.push(name)
      return open.call(this, name, ...more)
    }
  })
  const tab = await open()
  const clipId = await tab.start(job.finish('text').request)
  await tab.shows({ status: 'completed' })
  expect(await tab.call('pin', clipId)).toMatchObject({ error: { code: 'VALIDATION_FAILED' } })
  expect(await tab.call('remove', clipId)).toEqual({})
  await tab.shows({ status: 'idle' })
  expect(await tab.run(() => opened)).toEqual([])
})
