// Only an answer that is the server's own counts as a success or as a final refusal.
import { newPaperclipId } from 'paperclip-client'
import { describe, expect, vi } from 'vitest'
import { serve } from '../support'
import { startFaultyProxy } from '../support/faulty-proxy'
import { using } from '../support/fixtures'
import { answerInstead, answerWith, plainNotFound, redirectToLogin, webPage } from '../support/gateway'
import { begin, rig, shows } from './rig'

const test = rig().extend({
  proxy: async ({ server }, provide) => {
    const login = await serve((_, response) => webPage(200)(response))
    await using(login, async () => using(await startFaultyProxy(server.url, login.url), provide))
  },
  /** It has heard from the server, and knows it for a full one. */
  client: async ({ connect, server, proxy }, provide) => {
    const client = connect()
    const job = server.job()
    const handle = await begin(client, job, 'first')
    await expect.poll(() => proxy.to('hello')[0]?.status).toBe(200)
    job.finish()
    await handle.done
    await provide(client)
  },
  /** A client with nothing between it and the server. */
  witness: ({ connect, server }, provide) => provide(connect({ baseUrl: server.url })),
})

const to = (name) => (exchange) => exchange.endpoint.endsWith(name)
const isDelete = ({ method }) => method === 'DELETE'
const largeFile = () => new File([new Uint8Array(2e6)], 'large.bin')

async function expectStartIsSentAgain(answer, { client, proxy, job }) {
  const answered = answerInstead(proxy, answer, to('start'), 1)
  const handle = client.startClip(job.finish('text').request)
  expect(await handle.done).toMatchObject({ clipId: handle.id, status: 'completed', text: 'text', error: null })
  expect(answered).toHaveLength(1)
  expect(job.runs).toMatchObject([{ clip_id: handle.id }])
}

describe.for([
  ['a redirect to a login page', redirectToLogin],
  ['a plain 404', plainNotFound],
  ['a page with status 500', webPage(500)],
  ['a page with status 403', webPage(403)],
  ['JSON of its own with status 200', answerWith(200, 'application/json', '{"ok":true}')],
  ['an empty 204', answerWith(204)],
])('when a gateway answers once with %s', ([_, answer]) => {
  test('a start is sent again', ({ client, proxy, job }) => expectStartIsSentAgain(answer, { client, proxy, job }))

  test('a part of a file is sent again', async ({ client, proxy, job }) => {
    answerInstead(proxy, answer, to('files'), 1)
    const { done } = client.startClip({ ...job.finish('read').request, file_attachments: [largeFile()] })
    expect(await done).toMatchObject({ status: 'completed', text: 'read' })
    expect(proxy.to('files')).toHaveLength(2)
  })

  test('a read goes on', async ({ client, proxy, job }) => {
    const handle = await begin(client, job, 'a')
    const answered = answerInstead(proxy, answer, to('stream'), 1)
    proxy.cut()
    job.finish('b')
    expect(await handle.done).toMatchObject({ status: 'completed', text: 'ab' })
    expect(answered).toHaveLength(1)
  })

  test('a cancel is sent again', async ({ client, proxy, job }) => {
    const handle = await begin(client, job, 'a')
    answerInstead(proxy, answer, to('cancel'), 1)
    handle.cancel()
    await expect.poll(() => job.isRunning).toBe(false)
    await shows(handle, { status: 'cancelled', pending: false })
  })

  test('publish() resolves once the envelope is stored', async ({ client, proxy }) => {
    answerInstead(proxy, answer, to('publish'), 1)
    await client.publish(newPaperclipId(), { type: 'note' })
    expect(proxy.exchanges.filter(to('publish')).map(({ status }) => status)).toEqual([undefined, 200])
  })

  test('remove() resolves once the clip is erased', async ({ client, proxy, witness, job }) => {
    const { clipId } = await client.startClip(job.finish('text').request).done
    answerInstead(proxy, answer, isDelete, 1)
    await client.remove(clipId, { server: true })
    expect(await witness.clip(clipId).done).toMatchObject({ error: { code: 'CLIP_NOT_FOUND' } })
  })

  test('emit() resolves once the message is stored', async ({ client, proxy }) => {
    const agent = client.channel(crypto.randomUUID()).bind('ocr-01')
    await agent.ready
    proxy.exchanges.length = 0
    answerInstead(proxy, answer, to('messages'), 1)
    await agent.emit('note', {})
    expect(proxy.exchanges.filter(to('messages')).map(({ status }) => status)).toEqual([undefined, 200])
  })
})

test.for([511, 520, 522, 524, 530])(
  'a start is sent again after a page with status %i',
  (status, { client, proxy, job }) => expectStartIsSentAgain(webPage(status), { client, proxy, job }),
)

test("a start that the server got, though a gateway's 524 came back, is paid for once", async ({
  client,
  proxy,
  job,
}) => {
  proxy.intercept = ({ endpoint, response }) => {
    if (endpoint !== 'start') return
    proxy.intercept = undefined
    response.writeHead = () => {
      delete response.writeHead
      webPage(524)(response)
    }
  }
  expect(await client.startClip(job.finish('once').request).done).toMatchObject({ status: 'completed', text: 'once' })
  expect(job.runs).toHaveLength(1)
})

test('a login page in place of the first hello does not make the server a bare one', async ({
  connect,
  proxy,
  job,
}) => {
  answerInstead(proxy, redirectToLogin, to('hello'), 1)
  const handle = await begin(connect(), job, 'a')
  handle.cancel()
  await expect.poll(() => job.isRunning).toBe(false)
})

describe('when it lasts, the state says what is in the way until it is gone', () => {
  const blockedBy = (message) => ({ code: 'CLIP_INTERRUPTED', message: expect.stringMatching(message) })

  test.for([
    ['a login page', redirectToLogin, /web page/],
    ['a plain 404', plainNotFound, /status 404/],
    ['no answer', (response) => response.destroy(), /could not be reached/],
  ])('of a read: %s', async ([_, answer, message], { client, proxy, job }) => {
    const handle = await begin(client, job, 'a')
    answerInstead(proxy, answer)
    proxy.cut()
    await shows(handle, { status: 'streaming', error: null, connectionError: blockedBy(message) })
    proxy.intercept = undefined
    job.send('b')
    await shows(handle, { text: 'ab', connection: 'live', connectionError: null })
  })

  test('of a start and of an upload', async ({ client, proxy, server }) => {
    // Node's fetch cannot follow a redirect with a binary body, so the page comes at once.
    answerInstead(proxy, webPage(200))
    const handles = [[], [largeFile()]].map((file_attachments) =>
      client.startClip({ ...server.job().finish('text').request, file_attachments }),
    )
    const waiting = { status: 'starting', pending: true, error: null, connectionError: blockedBy(/web page/) }
    for (const handle of handles) await shows(handle, waiting)
    proxy.intercept = undefined
    for (const handle of handles) await shows(handle, { status: 'completed', pending: false, connectionError: null })
  })

  test('of a cancel', async ({ client, proxy, job }) => {
    const handle = await begin(client, job, 'a')
    answerInstead(proxy, redirectToLogin, to('cancel'))
    handle.cancel()
    await shows(handle, { status: 'cancelled', pending: true, connectionError: blockedBy(/web page/) })
    expect(job.isRunning).toBe(true)
    proxy.intercept = undefined
    await shows(handle, { status: 'cancelled', pending: false, connectionError: null })
    await expect.poll(() => job.isRunning).toBe(false)
  })

  test('of a session and a channel', async ({ client, proxy }) => {
    answerInstead(proxy, redirectToLogin)
    const sources = [client.session(newPaperclipId()), client.channel()]
    for (const source of sources) source.subscribe(() => {})
    for (const source of sources) await shows(source, { connectionError: blockedBy(/web page/) })
    proxy.intercept = undefined
    for (const source of sources) await shows(source, { connection: 'live', connectionError: null })
  })
})

test.for([
  ['publish()', (client) => client.publish(newPaperclipId(), { type: 'note' })],
  ['remove()', (client, clipId) => client.remove(clipId, { server: true })],
])('%s rejects in the end, and names the login page', async ([_, ask], { connect, job, onTestFinished }) => {
  let isBehindLogin = false
  const loginPage = () => new Response('<!doctype html>', { headers: { 'content-type': 'text/html' } })
  const client = connect({ fetch: async (url, init) => (isBehindLogin ? loginPage() : fetch(url, init)) })
  const { clipId } = await client.startClip(job.finish('text').request).done

  isBehindLogin = true
  vi.useFakeTimers()
  onTestFinished(() => void vi.useRealTimers())
  let outcome
  void ask(client, clipId).then(
    () => (outcome = 'resolved'),
    (error) => (outcome = error),
  )
  while (!outcome) await vi.advanceTimersByTimeAsync(100)
  expect(outcome).toMatchObject({ code: 'CLIP_INTERRUPTED', message: expect.stringMatching(/web page/) })
})
