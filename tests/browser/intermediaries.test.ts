// Something stands between the page and the server. `tests/node/gateway.test.ts` has each request with each answer.
import { readFileSync } from 'node:fs'
import { createClient, newPaperclipId } from 'paperclip-client'
import { describe, expect } from 'vitest'
import { answerInstead, answerWith, holdBodies, redirectToLogin } from '../support/gateway'
import { eventually, rig } from './rig'

const serviceWorker = answerWith(
  200,
  'text/javascript',
  readFileSync(new URL('pages/network-first.js', import.meta.url)),
)

const test = rig({
  mode: 'production',
  // No ping comes to the rescue of a client that is stuck.
  server: { args: ['--heartbeat-ms', '600000'] },
  intercept: ({ url }, response) => url === '/network-first.js' && !!serviceWorker(response),
})

describe('a redirect to a login page', () => {
  test('is no answer to a start, a cancel, publish() or remove()', async ({ open, job, proxy }) => {
    const redirectOnce = (isMeant) => answerInstead(proxy, redirectToLogin, isMeant, 1)
    const statuses = (isMeant) => proxy.exchanges.filter(isMeant).map(({ status }) => status)
    const tab = await open({ scope: 'ann' })

    const isPublish = ({ endpoint }) => endpoint.endsWith('publish')
    redirectOnce(isPublish)
    expect(await tab.call('publish', newPaperclipId(), { type: 'note' })).toEqual({})
    expect(statuses(isPublish)).toEqual([undefined, 200])

    redirectOnce(({ endpoint }) => endpoint === 'start')
    const clipId = await tab.begin(job, 'text')

    redirectOnce(({ endpoint }) => endpoint === 'cancel')
    await tab.run(() => app.cancel())
    await eventually(() => expect(job.isRunning).toBe(false))

    const isDelete = ({ method }) => method === 'DELETE'
    redirectOnce(isDelete)
    expect(await tab.call('remove', clipId, { server: true })).toEqual({})
    expect(statuses(isDelete)).toEqual([undefined, 204])
  })

  test('is named in the state while it lasts, and the start outlives it', async ({ open, job, proxy }) => {
    answerInstead(proxy, redirectToLogin)
    const tab = await open({ scope: 'ann' })
    const clipId = await tab.start(job.finish('at last').request)
    await tab.shows({
      status: 'starting',
      error: null,
      connectionError: { message: expect.stringMatching(/web page/) },
    })
    proxy.intercept = undefined
    await tab.reload()
    await tab.shows({ clipId, status: 'completed', text: 'at last', connectionError: null })
    expect(job.runs).toHaveLength(1)
  })
})

/** Stands in for `fetch` as a polyfill on XMLHttpRequest does: it answers when the body is whole. */
function polyfillFetch() {
  const { fetch } = window
  window.fetch = async (url, init) => {
    const response = await fetch(url, init)
    const blob = await response.blob()
    const { ok, status, headers } = response
    const text = () => blob.text()
    return { ok, status, headers, text, json: () => text().then(JSON.parse), arrayBuffer: () => blob.arrayBuffer() }
  }
}

test.for([
  ['a proxy holds each answer until it ends', 'fetch', ({ proxy }) => holdBodies(proxy)],
  ['a proxy holds each body until it ends', 'fetch', ({ proxy }) => holdBodies(proxy, { passesHeaders: true })],
  ['a proxy holds what an EventSource reads', 'eventsource', ({ proxy }) => holdBodies(proxy, { passesHeaders: true })],
  ['fetch has no streamed body', 'fetch', ({ context }) => context.addInitScript(polyfillFetch)],
])(
  'a job and a session show as they run when %s',
  async ([_, transport, obstruct], { open, job, server, proxy, context, onTestFinished }) => {
    await obstruct({ proxy, context })
    const tab = await open({ transport })
    await tab.begin(job, 'a')
    job.send('b')
    await tab.shows({ status: 'streaming', text: 'ab', connectionError: null })

    const [publisher, id] = [createClient({ baseUrl: server.url }), newPaperclipId()]
    onTestFinished(() => publisher.dispose())
    await publisher.publish(id, { type: 'note', data: 'news' })
    await tab.run((id) => void (window.session = app.client.session(id)).subscribe(() => {}), id)
    await eventually(async () => expect(await tab.run(() => session.getSnapshot().data)).toBe('news'))

    job.finish('c')
    await tab.shows({ status: 'completed', text: 'abc' })
    expect(job.runs).toHaveLength(1)
  },
)

describe('with a service worker that caches /api/', () => {
  async function openControlled(open, config) {
    const tab = await open(config)
    await tab.run(() => void navigator.serviceWorker.register('/network-first.js'))
    await tab.page.waitForFunction(() => navigator.serviceWorker.controller)
    return tab
  }

  test.for(['fetch', 'eventsource'])(
    'connections that the client closes end, and the page keeps working: %s',
    async (transport, { open, job, proxy }) => {
      const tab = await openControlled(open, { transport })
      await tab.begin(job, 'x')
      // Browsers allow six connections.
      for (let round = 2; round <= 9; round++) {
        await tab.run(() => app.client.disconnect())
        await tab.shows({ connection: 'offline' })
        job.send('x')
        await tab.run(() => app.client.reconnect())
        await tab.shows({ text: 'x'.repeat(round) })
      }
      await eventually(() => expect(proxy.underWay().length).toBeLessThanOrEqual(1))
      expect(await tab.run(async () => (await fetch('/own')).status)).toBe(200)
    },
  )

  test('none of the answers is kept there, where the next user would get it', async ({ open, job, server }) => {
    const tab = await openControlled(open, {})
    const clipId = await tab.start(job.finish('secret').request)
    await tab.shows({ status: 'completed' })
    await (await open({ hook: { clipId } })).shows({ status: 'completed', text: 'secret' })
    await tab.begin(server.job(), 'later')
    expect(await tab.run(async () => (await (await caches.open('api')).keys()).map(({ url }) => url))).toEqual([])
  })
})

test('an origin that is not allowed is named in the log, and the state gives the cause', async ({
  open,
  job,
  server,
  proxy,
  problems,
}) => {
  const tab = await open({ baseUrl: server.url })
  await tab.start(job.request)
  await eventually(() => {
    const lines = server.output().split('\n')
    expect(lines.filter((line) => line.includes('--allow-origin') && line.includes(proxy.url))).toHaveLength(1)
  })
  const cause = { message: expect.stringMatching(/could not be reached/), suggestion: expect.stringMatching(/origin/) }
  await tab.shows({ status: 'starting', connectionError: cause })
  await tab.page.close()
  expect(job.runs).toEqual([])
  expect(problems.take().filter((problem) => !/CORS/.test(problem))).toEqual([])
})

/**
 * Gives `fetch` the fault of Safari 26.4 (WebKit bugs 319542 and 322545): bytes that arrive while no read is pending
 * wait for the next network chunk. Each chunk arrives as two, a few milliseconds apart.
 */
function holdUnaskedBytes() {
  const { fetch } = window
  window.fetch = async (url, init) => {
    const response = await fetch(url, init)
    if (!response.headers.get('content-type')?.startsWith('text/event-stream')) return response
    let isReadPending = false
    const held = []
    async function relay(stream) {
      for await (const bytes of response.body) {
        for (const half of [bytes.slice(0, -1), bytes.slice(-1)]) {
          await new Promise((resolve) => setTimeout(resolve, 5))
          held.push(...half)
          if (!isReadPending) continue
          isReadPending = false
          stream.enqueue(Uint8Array.from(held.splice(0)))
        }
      }
      stream.enqueue(Uint8Array.from(held))
      stream.close()
    }
    const source = {
      start: (stream) => void relay(stream).catch((error) => stream.error(error)),
      pull: () => void (isReadPending = true),
    }
    return new Response(new ReadableStream(source, { highWaterMark: 0 }), response)
  }
}

test('a browser that holds bytes while no read is pending delays no token', async ({ open, job, context, proxy }) => {
  await context.addInitScript(holdUnaskedBytes)
  const tab = await open()
  await tab.begin(job, 'x')
  for (let count = 2; count <= 10; count++) {
    job.send('x')
    await tab.shows({ text: 'x'.repeat(count) })
  }
  expect(proxy.exchanges.filter(({ url }) => url.searchParams.get('live') === 'false')).toEqual([])
})
