import { randomBytes } from 'node:crypto'
import { describe, expect } from 'vitest'
import { eventually, rig, stored, untilStored } from './rig'

const test = rig({ mode: 'production' })
const ann = { scope: 'ann' }
const idsOf = (clips) => clips.map(({ clipId }) => clipId)

/** Random, so that no compression makes it smaller. */
const halfMegabyte = () => randomBytes(375_000).toString('base64')

describe('maxBytes and maxAgeMs', () => {
  test('bound unfinished clips too, and those push no new clip out', async ({ open, server }) => {
    const maxBytes = 1_000_000
    const tab = await open({ ...ann, cache: { maxBytes } })
    const fits = () =>
      eventually(async () => {
        const bytes = (await tab.cachedClips()).reduce((sum, { size }) => sum + size, 0)
        expect(bytes).toBeLessThanOrEqual(maxBytes)
      })
    const jobs = Array.from({ length: 6 }, () => server.job())
    for (const job of jobs) {
      const clipId = await tab.start(job.send(halfMegabyte(), { progress: 50 }).request)
      await tab.shows({ clipId, progress: 50 })
      await untilStored(tab, clipId)
    }
    const finished = await tab.complete(server.job(), 'new')
    await tab.run(() => app.reset())
    await fits()
    expect(idsOf(await tab.cachedClips())).toContain(finished)

    for (const job of jobs) job.finish(halfMegabyte())
    await eventually(async () =>
      expect((await tab.cachedClips()).filter(({ status }) => status !== 'completed')).toEqual([]),
    )
    await fits()
  })

  test('take an unfinished clip that is too old', async ({ open, job, context, proxy }) => {
    const tab = await open({ ...ann, cache: { maxAgeMs: 3_600_000 } })
    await untilStored(tab, await tab.begin(job, 'old'))
    await tab.page.close()
    proxy.goDown()
    await context.addInitScript(() => {
      const { now } = Date
      Date.now = () => now() + 7_200_000
    })
    const later = await open({ ...ann, cache: { maxAgeMs: 3_600_000 }, hook: { key: 'other' } })
    await eventually(async () => expect(await later.cachedClips()).toEqual([]))
  })

  test('spare what is pinned, shown or unsent', async ({ open, server, proxy }) => {
    const tab = await open({ ...ann, cache: { maxBytes: 1 } })
    const pinned = await tab.complete(server.job(), 'pinned')
    await tab.run((id) => app.client.pin(id), pinned)
    await tab.complete(server.job(), 'evicted')
    const shown = await tab.complete(server.job(), 'shown')
    proxy.goDown()
    const unsent = await tab.run((request) => app.client.startClip(request).id, server.job().request)
    await eventually(async () => expect(idsOf(await tab.cachedClips())).toEqual([unsent, shown, pinned]))
  })
})

test('each time that the quota is full, old clips make way', async ({ open, server, context, proxy }) => {
  const blank = await context.newCDPSession(await context.newPage())
  await blank.send('Storage.overrideQuotaForOrigin', { origin: proxy.url, quotaSize: 4_000_000 })
  const tab = await open(ann)
  const ids = []
  while (ids.length < 26) ids.push(await tab.complete(server.job(), halfMegabyte()))
  await tab.shows({ cacheStatus: 'ready' })
  const kept = idsOf(await tab.cachedClips())
  expect(kept.length).toBeGreaterThan(1)
  expect(kept).toEqual(ids.slice(-kept.length).reverse())
})

describe('listing', () => {
  /** From now on, the page counts the values that it reads from IndexedDB, and their length as JSON. */
  const countReads = (tab) =>
    tab.run(() => {
      window.reads = { values: 0, length: 0 }
      for (const method of ['get', 'getAll', 'openCursor']) {
        const original = IDBObjectStore.prototype[method]
        IDBObjectStore.prototype[method] = function (...query) {
          const request = original.apply(this, query)
          request.addEventListener('success', () => {
            const values = { get: [request.result], getAll: request.result, openCursor: [request.result?.value] }[
              method
            ]
            reads.values += values.length
            reads.length += JSON.stringify(values).length
          })
          return request
        }
      }
    })

  /** Stores the clip again under other ids, in one transaction, which is far quicker than running that many jobs. */
  const copyClip = (tab, clipId, copies) =>
    tab.run(
      async ([clipId, copies]) => {
        const result = (request) => new Promise((resolve) => (request.onsuccess = () => resolve(request.result)))
        const [{ name }] = await indexedDB.databases()
        const transaction = (await result(indexedDB.open(name))).transaction('entries', 'readwrite')
        const store = transaction.objectStore('entries')
        const [keys, values] = await Promise.all([result(store.getAllKeys()), result(store.getAll())])
        keys.forEach((key, place) => {
          if (!key.includes(clipId)) return
          for (let copy = 0; copy < copies; copy++) store.put(values[place], key.replace(clipId, `clp_${copy}`))
        })
        await new Promise((resolve) => (transaction.oncomplete = resolve))
      },
      [clipId, copies],
    )

  test('the newest 20 of 2,000 clips reads in proportion to those 20', async ({ open, job, server }) => {
    const tab = await open(ann)
    await copyClip(tab, await tab.complete(job, 'text'), 1998)
    await tab.reload()
    const newest = await tab.start(server.job().finish('text').request)
    await eventually(async () =>
      expect((await tab.call('clips', { limit: 1 })).value[0]).toMatchObject({ clipId: newest, status: 'completed' }),
    )

    await countReads(tab)
    const { value: rows } = await tab.call('clips', { limit: 20 })
    expect(await tab.run(() => reads.values)).toBeLessThan(10 * 20)
    expect(rows).toHaveLength(20)
    expect(rows[19].request).toMatchObject(job.request)
    await tab.configure({ history: true, limit: 3 })
    await tab.shows({ clips: [{ clipId: newest }, {}, {}] })
    expect(await tab.run(async () => (await app.client.clips()).length)).toBe(2000)
  })

  test("a long chat loads none of its turns' requests, which each turn still shows", async ({ open, job }) => {
    const tab = await open(ann)
    const messages = [...job.request.messages, { role: 'assistant', content: 'x'.repeat(100_000) }]
    const clipId = await tab.complete(job, 'text', { messages })
    await copyClip(tab, clipId, 19)
    await tab.reload()
    await tab.shows({ clipId, request: { messages } })

    await countReads(tab)
    const rows = await tab.cachedClips()
    expect(await tab.run(() => reads.length)).toBeLessThan(100_000)
    expect(rows).toMatchObject(Array(20).fill({ request: null }))
  })
})

test('an evicted clip leaves nothing behind', async ({ open, server }) => {
  const tab = await open({ ...ann, cache: { maxBytes: 1 } })
  const evicted = await tab.begin(server.job(), 'unfinished')
  await untilStored(tab, evicted)
  await tab.complete(server.job(), 'shown')
  await eventually(async () => expect(JSON.stringify(await stored(tab))).not.toContain(evicted))
})
