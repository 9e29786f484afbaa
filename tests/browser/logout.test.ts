import { describe, expect } from 'vitest'
import { databaseNames, isLazyChunk, rig, stored } from './rig'

const test = rig({ mode: 'production' })
const alice = { scope: 'alice' }

describe('clear() resolves only when the data is gone', () => {
  test.for([
    ['never arrives', () => {}],
    ['fails to load', (route) => route.abort()],
  ])('when the module %s', async ([_, obstruct], { open, job, context }) => {
    const tab = await open(alice)
    await tab.complete(job, 'secret')
    await context.route(isLazyChunk, obstruct)
    await tab.reload()
    expect(await tab.call('clear')).toEqual({})
    expect(await stored(tab)).toEqual({})
  })

  test('when another connection keeps the database from being deleted', async ({ open, job }) => {
    const tab = await open(alice)
    await tab.complete(job, 'secret')
    const counts = await tab.run(async () => {
      const result = (request) => new Promise((resolve) => (request.onsuccess = () => resolve(request.result)))
      const [{ name }] = await indexedDB.databases()
      const database = await result(indexedDB.open(name))
      await app.client.clear()
      const count = (store) => result(database.transaction(store).objectStore(store).count())
      return Promise.all([...database.objectStoreNames].map(count))
    })
    expect(new Set(counts)).toEqual(new Set([0]))
  })

  test.for(['throws', 'aborts'])('and rejects when erasing %s', async (failure, { open, job }) => {
    const tab = await open(alice)
    await tab.complete(job, 'secret')
    await tab.run((failure) => {
      const refuse = () => {
        throw new DOMException('The disk failed.', 'UnknownError')
      }
      const { clear } = IDBObjectStore.prototype
      function clearAndAbort() {
        const request = clear.call(this)
        this.transaction.abort()
        return request
      }
      IDBObjectStore.prototype.clear = failure === 'throws' ? refuse : clearAndAbort
      IDBFactory.prototype.deleteDatabase = refuse
    }, failure)
    const outcome = await tab.call('clear')
    const isGone = !JSON.stringify(await stored(tab)).includes('secret')
    expect(outcome).toMatchObject(isGone ? { value: undefined } : { error: { name: 'PaperclipError' } })
  })
})

test('clear({allScopes: true}) erases every scope of this server, in every tab, and nothing else', async ({
  open,
  server,
}) => {
  const alices = await open(alice)
  await alices.complete(server.job(), "Alice's result")
  const tab = await open({ scope: 'carol' })
  await tab.complete(server.job(), "Carol's result")
  await tab.configure({ scope: 'bob' })
  await tab.complete(server.job(), "Bob's result")
  const others = ['of the app', 'paperclip ["https://other.example","alice"]']
  await tab.run(async (names) => {
    for (const name of names) await new Promise((resolve) => (indexedDB.open(name).onsuccess = resolve))
  }, others)

  expect(await tab.call('clear', { allScopes: true })).toEqual({})
  expect(await stored(tab)).toEqual({})
  expect((await databaseNames(tab)).sort()).toEqual(others)
  for (const each of [tab, alices]) await each.shows({ status: 'idle', text: '' })
})

test('clear() leaves the other scopes alone', async ({ open, server }) => {
  const [alices, bobs] = [await open(alice), await open({ scope: 'bob' })]
  await alices.complete(server.job(), "Alice's result")
  await bobs.complete(server.job(), "Bob's result")
  await bobs.run(() => app.client.clear())
  await alices.reload()
  await alices.shows({ text: "Alice's result" })
})

test("clear() also erases the tab's own memory of its key", async ({ open, job }) => {
  const tab = await open(alice)
  const clipId = await tab.complete(job, 'secret')
  const other = await open(alice)
  await other.shows({ clipId })
  await tab.page.goto('about:blank')
  await other.run(() => app.client.clear())
  expect(await other.run(() => JSON.stringify({ ...sessionStorage }))).not.toContain(clipId)
  // This tab was on another page, and heard nothing of the logout.
  await tab.page.goBack()
  await tab.shows({ status: 'idle', restoring: false, clipId: null })
})
