// One user's jobs on two devices and for a guest, with logins from an identity provider.
import { signShareToken, signToken } from 'paperclip-client/token'
import { afterAll, expect, onTestFinished } from 'vitest'
import { collectProblems } from '../support'
import { startIdentityProvider } from '../support/identity-provider'
import { eventually, rig, stored, Tab } from './rig'
import { withLogins } from './rig/logins'

const provider = await startIdentityProvider()
afterAll(() => provider.stop())

const secret = withLogins.env.PAPERCLIP_JWT_SECRET
const test = rig({ server: { ...withLogins, args: [...provider.serverArgs, '--jwks-refresh-ms', '1'] } })

const bearer = (token) => ({ authorization: `Bearer ${token}` })

const signIn = (context, sub) =>
  context.addCookies([{ name: 'paperclip_token', value: provider.token({ sub }), domain: '127.0.0.1', path: '/' }])

/** A browser profile of its own: other cookies, another cache and other connections. */
async function otherDevice(browser) {
  const context = await browser.newContext()
  const page = await context.newPage()
  const problems = collectProblems(page)
  onTestFinished(async () => {
    await context.close()
    expect(problems.filter((problem) => !problem.startsWith('Failed to load resource'))).toEqual([])
  })
  return page
}

const lists = (tab, ...clips) => tab.shows({ list: { clips } })
const configOf = (user) => ({ scope: user, list: {} })

async function startFromBackend(server, user, request) {
  const response = await fetch(`${server.url}/api/v1/clip/start`, {
    method: 'POST',
    headers: {
      ...bearer(await signToken({ sub: user }, secret)),
      'content-type': 'application/json',
      accept: 'application/json',
    },
    body: JSON.stringify(request),
  })
  return (await response.json()).clip_id
}

test("two browsers see each other's jobs start, ask and end while the provider's keys rotate", async ({
  browser,
  context,
  open,
  proxy,
  server,
}) => {
  const page = await otherDevice(browser)
  await Promise.all([context, page.context()].map((each) => signIn(each, 'ana')))
  const [laptop, phone] = [await open(configOf('ana')), await Tab.open(page, proxy.url, configOf('ana'))]
  await phone.shows({ list: { clips: [], loading: false, connection: 'live' } })

  const report = server.job()
  const reportId = await laptop.start({ ...report.request, tags: ['reports'], meta: { title: 'Q3' } })
  await lists(phone, {
    clipId: reportId,
    status: 'processing',
    tags: ['reports'],
    meta: { title: 'Q3' },
    cached: false,
  })
  await eventually(() => expect(report.runs).toHaveLength(1))
  await report.ask('send', { text: 'Send it?' })
  const question = { id: 'send', data: { text: 'Send it?' } }
  await Promise.all([lists(phone, { question }), lists(laptop, { question, cached: true })])

  const oldToken = provider.token({ sub: 'ana' })
  provider.rotate('EdDSA')
  provider.retireOldKeys()
  const hello = (token) => fetch(`${server.url}/api/v1/clip/hello`, { headers: bearer(token) })
  await Promise.all([context, page.context()].map((each) => signIn(each, 'ana')))
  await eventually(async () => expect((await hello(oldToken)).status).toBe(401))

  await phone.configure({ hook: { clipId: reportId } })
  await phone.shows({ question, list: { clips: [{ cached: true }] } })
  await phone.run(() => app.answer(true))
  await lists(laptop, { question: null })
  await eventually(() => expect(report.runs).toHaveLength(2))
  report.fail('CLIP_FAILED')
  await Promise.all([laptop, phone].map((tab) => lists(tab, { status: 'error' })))

  const summary = server.job()
  const summaryId = await phone.run((request) => app.client.startClip(request).id, summary.send('a').request)
  await lists(laptop, { clipId: summaryId, status: 'streaming' }, { clipId: reportId })
  summary.finish()
  await lists(laptop, { status: 'completed', progress: 100 }, {})
  await phone.call('remove', reportId, { server: true })
  await lists(laptop, { clipId: summaryId })
})

test('a guest follows one clip live and can do nothing else', async ({
  browser,
  context,
  open,
  proxy,
  server,
  job,
}) => {
  await signIn(context, 'bo')
  const owner = await open(configOf('bo'))
  const privateId = await owner.complete(server.job(), 'private')
  const file = { name: 'a.txt', mime_type: 'text/plain', data: 'YQ==' }
  const clipId = await owner.start({ ...job.request, file_attachments: [file], meta: { title: 'Q3' } })
  await eventually(() => expect(job.runs).toHaveLength(1))

  const headers = bearer(await signShareToken({ clipId, owner: 'bo' }, secret))
  const guest = await Tab.open(await otherDevice(browser), proxy.url, { headers, hook: { clipId }, list: {} })
  const readOnly = { code: 'CLIP_UNAUTHORIZED', reason: 'READ_ONLY', message: expect.stringContaining('reading only') }
  await guest.shows({ status: 'processing', connection: 'live', meta: null, list: { clips: [], error: readOnly } })
  const withMeta = bearer(await signShareToken({ clipId, owner: 'bo', showMeta: true }, secret))
  await (await open({ headers: withMeta, hook: { clipId } })).shows({ meta: { title: 'Q3' }, request: null })
  await job.ask('send', null)
  await guest.shows({ question: { id: 'send' } })
  await guest.run(() => app.answer(true))
  await guest.shows({ answerError: readOnly, question: { id: 'send' }, pending: false })

  await guest.run(() => app.cancel())
  await guest.shows({ error: readOnly, pending: false })
  await guest.run(() => app.retry())
  await guest.shows({ error: null, question: { id: 'send' }, connection: 'live' })
  expect(await guest.call('remove', clipId, { server: true })).toMatchObject({ error: readOnly })
  expect(await guest.call('attachment', clipId, 0)).toMatchObject({ error: readOnly })
  expect(await guest.call('clips', { from: 'server' })).toMatchObject({ error: readOnly })
  const errorOf = (method, argument) =>
    guest.run(async ([method, argument]) => (await app.client[method](argument).done).error.code, [method, argument])
  expect(await errorOf('clip', privateId)).toBe('CLIP_NOT_FOUND')
  expect(await errorOf('startClip', job.request)).toBe('CLIP_UNAUTHORIZED')

  await owner.shows({ question: { id: 'send' } })
  await owner.run(() => app.cancel())
  await guest.shows({ status: 'cancelled', request: null })
  await guest.run(() => app.retry())
  await guest.shows({ error: readOnly })
  expect(job.runs).toHaveLength(1)
})

test("a backend's job is listed, is cached once pinned, and the list opens offline until a logout", async ({
  context,
  open,
  proxy,
  server,
}) => {
  await signIn(context, 'cy')
  const tab = await open(configOf('cy'))
  const pinnedId = await startFromBackend(server, 'cy', server.job().finish('kept').request)
  const otherId = await startFromBackend(server, 'cy', server.job().finish('not kept').request)
  await lists(tab, { clipId: otherId, status: 'completed', cached: false }, { clipId: pinnedId, cached: false })
  await tab.call('pin', pinnedId)
  const rows = [
    { clipId: otherId, status: 'completed', cached: false },
    { clipId: pinnedId, cached: true, pinned: true },
  ]
  await lists(tab, ...rows)
  await eventually(async () =>
    expect((await stored(tab))['i/list.50./head']).toMatch(`${otherId}","status":"completed`),
  )

  await context.route('**/api/**', (route) => route.abort())
  await context.addInitScript(() => Object.defineProperty(navigator, 'onLine', { value: false, configurable: true }))
  await tab.reload()
  await tab.shows({ list: { clips: rows, loading: false, connection: 'offline' } })
  await tab.configure({ hook: { clipId: pinnedId } })
  await tab.shows({ text: 'kept' })

  const waitingId = await tab.run((request) => app.client.startClip(request).id, server.job().finish().request)
  await lists(tab, { clipId: waitingId, status: 'starting' }, ...rows)
  await context.unroute('**/api/**')
  await tab.run(() => void delete navigator.onLine)
  await tab.goOnline()
  await tab.shows({ list: { clips: [{ clipId: waitingId, status: 'completed' }, ...rows], connection: 'live' } })

  await tab.call('clear')
  await lists(tab)
  const next = await Tab.open(await context.newPage(), proxy.url, configOf('cy'))
  await next.shows({ list: { clips: [], loading: true, connection: 'offline' } })
})

test('a clip that is deleted leaves the last copy of a list that is not shown', async ({ context, open, server }) => {
  await signIn(context, 'flo')
  const keptId = await startFromBackend(server, 'flo', server.job().finish().request)
  const deletedId = await startFromBackend(server, 'flo', { ...server.job().finish().request, meta: 'private' })
  const listing = await open(configOf('flo'))
  await eventually(async () => expect(JSON.stringify(await stored(listing))).toContain('private'))
  await listing.page.close()

  const tab = await open({ scope: 'flo' })
  await tab.call('remove', deletedId, { server: true })
  expect(JSON.stringify(await stored(tab))).not.toContain('private')
  await tab.run(() => app.client.disconnect())
  await tab.configure({ list: {} })
  await tab.shows({ list: { clips: [{ clipId: keptId }], connection: 'offline' } })
})

test('a list empties when another user signs in, and when its own user is erased', async ({
  context,
  open,
  server,
}) => {
  await signIn(context, 'di')
  const tab = await open(configOf('di'))
  const clipId = await startFromBackend(server, 'di', server.job().request)
  await lists(tab, { clipId })

  const strangersId = await startFromBackend(server, 'ed', server.job().request)
  await signIn(context, 'ed')
  await open(configOf('ed'))
  await lists(tab)
  expect(await tab.call('clips', { from: 'server' })).toMatchObject({ error: { code: 'CLIP_WRONG_USER' } })
  await tab.shows({ list: { clips: [], error: { code: 'CLIP_WRONG_USER' } } })
  await signIn(context, 'di')
  await tab.goOnline()
  await tab.shows({ list: { clips: [{ clipId }], error: null } })
  expect(await tab.run(() => app.commits.flatMap((commit) => commit.serverListed ?? []))).not.toContain(strangersId)

  const headers = bearer(await signToken({ sub: 'di', eraseUser: true }, secret))
  expect((await fetch(`${server.url}/api/v1/clip/user/data`, { method: 'DELETE', headers })).status).toBe(204)
  await tab.shows({ list: { clips: [], connection: 'live' } })
})
