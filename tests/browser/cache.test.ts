import { describe, expect } from 'vitest'
import { servePage } from '../support'
import { eventually, rig, stored, untilStored } from './rig'

const test = rig()
const ann = { scope: 'ann' }
const idsOf = (clips) => clips.map(({ clipId }) => clipId)

/** From the next load on, no wait for the cache runs out, however slow the machine is. */
const neverLosePatience = (tab) =>
  tab.page.addInitScript(() => {
    const { setTimeout } = window
    window.setTimeout = (task, ms, ...values) => setTimeout(task, ms > 1000 ? 1e9 : ms, ...values)
  })

describe('a reload', () => {
  test('shows what was cached at once, and asks only for the rest', async ({ open, job, proxy }) => {
    const tab = await open(ann)
    const clipId = await tab.begin(job, 'cached ')
    const seq = await untilStored(tab, clipId)
    proxy.goDown()
    await neverLosePatience(tab)
    await tab.reload()
    await tab.shows({ clipId, status: 'streaming', text: 'cached ', restoring: false, request: job.request })
    expect(await tab.run(() => app.commits.filter((each) => each.status === 'idle' && !each.restoring))).toEqual([])

    proxy.exchanges.length = 0
    proxy.comeBack()
    await tab.run(() => dispatchEvent(new Event('online')))
    job.finish('fetched')
    await tab.shows({ status: 'completed', text: 'cached fetched', cacheStatus: 'ready' })
    expect(new Set(proxy.cursors(clipId))).toEqual(new Set([seq]))
    expect(proxy.to('start')).toEqual([])
    expect(await tab.run(() => app.calls)).toEqual(['fetched', 'complete'])
  })

  test('opens a finished clip with no request and no callback', async ({ open, job, proxy }) => {
    const tab = await open(ann)
    job.send({ type: 'table', id: 't', data: [1] }, { file: 'AP8=', name: 'a.bin', mime_type: 'a/b' })
    await tab.complete(job.send({ type: 'table', id: 't', append: true, data: [2] }), 'text', { meta: { title: 'Q3' } })
    const { clipId, request } = await tab.shows({ status: 'completed' })
    const digests = await tab.digests()
    proxy.exchanges.length = 0
    await neverLosePatience(tab)
    await tab.reload()
    await tab.shows({ clipId, request, status: 'completed', progress: 100, meta: { title: 'Q3' }, stale: false })
    expect(await tab.digests()).toEqual(digests)
    expect(await tab.run(() => [app.state.chunks[0].data, app.calls])).toEqual([[1, 2], []])
    expect(proxy.exchanges).toEqual([])
  })

  test('brings each key back to its own clip, and none after reset()', async ({ open, server }) => {
    const [left, right] = [await open({ ...ann, hook: { key: 'a' } }), await open({ ...ann, hook: { key: 'ab' } })]
    await right.complete(server.job(), 'right')
    await left.complete(server.job(), 'replaced')
    await left.complete(server.job(), 'left')
    await Promise.all([left.reload(), right.reload()])
    await left.shows({ text: 'left' })
    await right.shows({ text: 'right' })

    await left.run(() => app.reset())
    await eventually(async () => expect((await stored(left))['k/a']).toBeUndefined())
    await Promise.all([left.reload(), right.reload()])
    await left.shows({ status: 'idle', restoring: false, clipId: null })
    await right.shows({ text: 'right' })
    expect(await left.cachedClips()).toHaveLength(3)
  })

  test.for([
    ['no scope', {}],
    ["the 'memory' strategy", { ...ann, hook: { cacheStrategy: 'memory' } }],
    ["the 'none' strategy", { ...ann, hook: { cacheStrategy: 'none' } }],
  ])('finds nothing with %s', async ([_, config], { open, job }) => {
    const tab = await open(config)
    await tab.start(job.finish('private').request)
    await tab.shows({ status: 'completed' })
    await tab.reload()
    await tab.shows({ status: 'idle', restoring: false })
    // A scope still records whose it is, so that no other user's job is sent from it.
    expect(Object.keys(await stored(tab)).filter((key) => key !== 'u/')).toEqual([])
  })
})

describe('the list of clips', () => {
  test('is newest first, follows other tabs, and works offline', async ({ open, server, proxy }) => {
    const [tab, watcher] = [await open(ann), await open({ ...ann, history: true })]
    const [done, running] = [server.job(), server.job()]
    const first = await tab.complete(done, 'x', { meta: { title: 'First' } })
    const second = await tab.begin(running, 'y')
    const clips = [
      { clipId: second, request: running.request, pinned: false },
      { clipId: first, status: 'completed', progress: 100, meta: { title: 'First' }, request: done.request },
    ]
    await watcher.shows({ clips })
    running.finish()
    await watcher.shows({ clips: [{ status: 'completed' }, {}] })
    proxy.goDown()
    await watcher.reload()
    await watcher.shows({ clips })
  })

  test('remove() forgets a clip here, and with `server` there too', async ({ open, server, job }) => {
    const tab = await open({ ...ann, history: true })
    const kept = await tab.complete(server.job(), 'kept on the server')
    await tab.run((id) => app.client.remove(id), kept)
    await tab.shows({ status: 'idle', text: '', clips: [] })

    const erased = await tab.begin(job, 'erased')
    await tab.run((id) => app.client.remove(id, { server: true }), erased)
    await eventually(() => expect(job.isRunning).toBe(false))
    await tab.reload()
    await tab.shows({ status: 'idle', restoring: false, clips: [] })
    expect(Object.keys(await stored(tab)).join()).not.toContain('clp_')

    await tab.configure({ hook: { clipId: kept } })
    await tab.shows({ text: 'kept on the server' })
    await tab.configure({ hook: { clipId: erased } })
    await tab.shows({ error: { code: 'CLIP_NOT_FOUND' } })
  })

  test('a running clip that another tab removes is not written back', async ({ open, job }) => {
    const tab = await open(ann)
    const clipId = await tab.begin(job, 'a')
    await untilStored(tab, clipId)
    const other = await open({ ...ann, hook: { key: 'other' } })
    await other.run((id) => app.client.remove(id), clipId)
    await tab.shows({ status: 'idle', removed: true })
    job.finish('b')
    const later = await tab.complete(job, 'c')
    expect(idsOf(await tab.cachedClips())).toEqual([later])
  })

  test("pin() fetches another device's clip for offline use", async ({ open, job, proxy }) => {
    const elsewhere = await open()
    const clipId = await elsewhere.start(job.finish('from afar').request)
    await elsewhere.shows({ status: 'completed' })
    const tab = await open(ann)
    await tab.run((id) => app.client.pin(id), clipId)
    await tab.hasCached({ clipId, status: 'completed', pinned: true, request: null })
    proxy.goDown()
    await (await open({ ...ann, hook: { clipId } })).shows({ status: 'completed', text: 'from afar' })
  })
})

describe('eviction', () => {
  test('takes the least recently read, and never a pinned clip', async ({ open, server }) => {
    const text = 'x'.repeat(9000)
    const tab = await open({ ...ann, cache: { maxBytes: 35_000 } })
    const pinned = await tab.complete(server.job(), text)
    await tab.run((id) => app.client.pin(id), pinned)
    const [reread, unread] = [await tab.complete(server.job(), text), await tab.complete(server.job(), text)]
    await tab.run(() => app.reset())
    await tab.reload()
    await tab.run((id) => app.client.clip(id).done.then(() => {}), reread)
    expect(idsOf(await tab.cachedClips())).toContain(unread)

    const newest = await tab.complete(server.job(), text)
    await eventually(async () => expect(idsOf(await tab.cachedClips())).toEqual([newest, reread, pinned]))
    expect(Object.keys(await stored(tab)).join()).not.toContain(unread)
  })

  test('takes what is older than maxAgeMs, once it is unpinned', async ({ open, server, context }) => {
    const tab = await open({ ...ann, cache: { maxAgeMs: 3_600_000 } })
    const pinned = await tab.complete(server.job(), 'pinned')
    await tab.run((id) => app.client.pin(id), pinned)
    await tab.complete(server.job(), 'old')
    await tab.run(() => app.reset())
    // Playwright's own clock would hold the page's timers back while the test polls.
    await context.addInitScript(() => {
      const now = Date.now
      Date.now = () => now() + 7_200_000
    })
    await tab.reload()
    await eventually(async () => expect(idsOf(await tab.cachedClips())).toEqual([pinned]))
    await tab.run((id) => app.client.pin(id, false), pinned)
    await eventually(async () => expect(await tab.cachedClips()).toEqual([]))
  })
})

test('a client in a Web Worker runs a job, and shares its cache with the page', async ({
  open,
  job,
  proxy,
  context,
  onTestFinished,
}) => {
  const scripts = await servePage({ entry: new URL('pages/worker.ts', import.meta.url) })
  onTestFinished(scripts.stop)
  await context.route('**/worker/*', async (route) => {
    const name = route.request().url().split('/').at(-1)
    await route.fulfill({ response: await route.fetch({ url: `${scripts.url}/${name}` }) })
  })
  const tab = await open({ ...ann, history: true })
  const clipId = await tab.run((request) => {
    const worker = new Worker('/worker/page.js', { type: 'module' })
    worker.postMessage(request)
    return new Promise((resolve) => (worker.onmessage = ({ data }) => resolve(data)))
  }, job.finish('from a worker').request)
  await tab.shows({ clips: [{ clipId, status: 'completed' }] })
  proxy.goDown()
  await tab.configure({ hook: { clipId } })
  await tab.shows({ text: 'from a worker' })
})

test('keys that are numbers name different slots', async ({ open, job }) => {
  await (await open({ scope: 'ann', hook: { key: 1 } })).complete(job, 'first')
  await (await open({ scope: 'ann', hook: { key: 2 } })).shows({ restoring: false, status: 'idle', clipId: null })
  await (await open({ scope: 'ann', hook: { key: 1 } })).shows({ text: 'first' })
})
