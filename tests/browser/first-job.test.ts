// What the client does ahead of a page's first job.
import { describe, expect } from 'vitest'
import { databaseNames, eventually, rig } from './rig'

const test = rig()
const ann = { scope: 'ann' }

describe('the job that warms up an idle page', () => {
  async function notePastWarmUp(context) {
    await context.addInitScript(() => {
      // The job makes its own stream. Timers fire in the order of their times, so this one follows the one that ends it.
      window.isPastWarmUp = new Promise((resolve) => {
        const construct = (Stream, values) => (setTimeout(resolve, 200), new Stream(...values))
        window.ReadableStream = new Proxy(ReadableStream, { construct })
      })
    })
  }

  const tracesIn = (tab) =>
    tab.run(async () => {
      await isPastWarmUp
      const [{ held }, { streams }] = await Promise.all([navigator.locks.query(), app.client.inspect()])
      const stored = [...Object.keys(localStorage), ...Object.keys(sessionStorage)]
      return { stored, held, streams, calls: app.calls, clients: __PAPERCLIP_DEVTOOLS__.clients.size }
    })
  const none = { stored: [], held: [], streams: [], calls: [], clients: 1 }

  test('leaves no request, stored data, lock or call', async ({ open, context }) => {
    const requested = []
    context.on('request', (request) => requested.push(request.url()))
    await notePastWarmUp(context)
    const tab = await open()
    expect(await tracesIn(tab)).toEqual(none)
    expect(await databaseNames(tab)).toEqual([])
    expect(requested.filter((url) => url.includes('/api/'))).toEqual([])
  })

  test('stays out of the cache, and runs without an idle callback too', async ({ open, context }) => {
    await context.addInitScript(() => delete window.requestIdleCallback)
    await notePastWarmUp(context)
    const tab = await open(ann)
    expect(await tracesIn(tab)).toEqual(none)
    expect(await databaseNames(tab)).toEqual([expect.stringContaining('"ann"')])
    expect(await tab.cachedClips()).toEqual([])
  })
})

describe('a start that waits for the module', () => {
  /** Returns what lets the module's download through. */
  async function holdModule(context) {
    let release
    const released = new Promise((resolve) => (release = resolve))
    await context.route(/inline/, (route) => released.then(() => route.continue()))
    return release
  }

  const start = (tab, job) => tab.run((request) => void app.startClip(request), job.finish('early').request)
  const answeredHellos = (proxy) => proxy.to('hello').filter(({ isOpen }) => !isOpen)

  test('asks who the user is meanwhile, and only once', async ({ open, context, job, proxy }) => {
    const release = await holdModule(context)
    const tab = await open(ann)
    await start(tab, job)
    await eventually(() => expect(answeredHellos(proxy)).toHaveLength(1))
    release()
    await tab.shows({ status: 'completed', text: 'early' })
    expect(proxy.to('hello')).toHaveLength(1)
  })

  test('asks again if that has failed', async ({ open, context, job, proxy }) => {
    const release = await holdModule(context)
    const tab = await open(ann)
    await context.route(/hello/, (route) => route.abort(), { times: 1 })
    await Promise.all([tab.page.waitForEvent('requestfailed'), start(tab, job)])
    release()
    await tab.shows({ status: 'completed', text: 'early' })
    expect(proxy.to('hello')).toHaveLength(1)
  })

  test('does not go by an answer from before a logout', async ({ open, context, job, server, proxy }) => {
    const release = await holdModule(context)
    const tab = await open(ann)
    await start(tab, job)
    await eventually(() => expect(answeredHellos(proxy)).toHaveLength(1))
    await tab.call('clear')
    release()
    await tab.run(() => app.client.inspect())
    await start(tab, server.job())
    await tab.shows({ status: 'completed', text: 'early' })
    expect(proxy.to('hello')).toHaveLength(2)
    expect(job.runs).toEqual([])
  })

  test('asks nothing while the client is disconnected', async ({ open, context, job, proxy }) => {
    const release = await holdModule(context)
    const tab = await open(ann)
    await tab.run(() => app.client.disconnect())
    await start(tab, job)
    release()
    await tab.shows({ status: 'starting', connection: 'offline' })
    expect(proxy.exchanges).toEqual([])
  })
})
