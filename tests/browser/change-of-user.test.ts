// Logins are by a cookie, which all tabs share and which changes without the client being told.
import { newPaperclipId } from 'paperclip-client'
import { describe, expect } from 'vitest'
import { databaseNames, eventually, rig, stored, untilFileIsStored } from './rig'
import { signIn, tokenOf, withLogins } from './rig/logins'

const test = rig({ mode: 'production', server: withLogins })
const alice = { scope: 'alice', history: true }
const bob = { scope: 'bob', history: true }
const WRONG_USER = { code: 'CLIP_WRONG_USER' }

/** A tab in which Alice has finished a job. */
async function openAsAlice({ open, context, server }) {
  await signIn(context, 'alice')
  const tab = await open(alice)
  await tab.complete(server.job(), "Alice's result")
  return tab
}

/** Waits until the tab shows `expected`, and fails if the job was paid for instead. */
async function showsWithoutRunning(tab, job, expected) {
  await eventually(async () => job.runs.length > 0 || expect(await tab.state()).toMatchObject(expected))
  expect(job.runs, 'the runs of the job').toHaveLength(0)
}

/** Brings the network back with Bob signed in. */
async function comeBackAsBob({ tab, context, proxy, reloads }) {
  await signIn(context, 'bob')
  if (reloads) await tab.reload()
  proxy.comeBack()
  await tab.goOnline()
}

describe.for([{ reloads: false }, { reloads: true }])('what Alice left waiting stays hers: %o', ({ reloads }) => {
  const waiting = { status: 'starting', connectionError: WRONG_USER }

  test('a start', async ({ open, context, server, proxy, job }) => {
    const tab = await openAsAlice({ open, context, server })
    proxy.goDown()
    const clipId = await tab.start(job.finish('for Alice').request)
    await tab.hasCached({ clipId, status: 'starting' })
    await tab.shows({ connection: 'reconnecting' })
    await comeBackAsBob({ tab, context, proxy, reloads })
    await showsWithoutRunning(tab, job, waiting)

    await signIn(context, 'alice')
    await tab.goOnline()
    await tab.shows({ clipId, status: 'completed', text: 'for Alice', connectionError: null })
    await tab.hasCached({ clipId, status: 'completed' })
    expect(job.runs).toHaveLength(1)
  })

  test('an upload', async ({ open, context, server, proxy, job }) => {
    const tab = await openAsAlice({ open, context, server })
    proxy.goDown()
    const clipId = await tab.run(
      (request) => app.startClip({ ...request, file_attachments: [new File([new Uint8Array(2e6)], 'large')] }).id,
      job.finish('read').request,
    )
    await untilFileIsStored(tab, clipId)
    await tab.shows({ connection: 'reconnecting' })
    await comeBackAsBob({ tab, context, proxy, reloads })
    await showsWithoutRunning(tab, job, waiting)
    expect(proxy.to('files').filter(({ status }) => status === 204)).toEqual([])

    await signIn(context, 'alice')
    await tab.goOnline()
    await tab.shows({ clipId, status: 'completed', text: 'read' })
  })

  test('a cancel', async ({ open, context, server, proxy, job }) => {
    const tab = await openAsAlice({ open, context, server })
    const clipId = await tab.begin(job, 'partial')
    proxy.goDown()
    await tab.run(() => app.cancel())
    await tab.hasCached({ clipId, status: 'cancelled' })
    await comeBackAsBob({ tab, context, proxy, reloads })
    await tab.shows({ pending: true, connectionError: WRONG_USER })
    expect(job.isRunning).toBe(true)

    await signIn(context, 'alice')
    await tab.goOnline()
    await eventually(() => expect(job.isRunning).toBe(false))
  })
})

describe("with Alice's scope and Bob's cookie", () => {
  test.for([{ reloads: false }, { reloads: true }])(
    'a new job is refused, and neither runs nor is stored: %o',
    async ({ reloads }, { open, context, server, proxy, job }) => {
      const tab = await openAsAlice({ open, context, server })
      await signIn(context, 'bob')
      proxy.exchanges.length = 0
      if (reloads) await tab.reload()
      await tab.start(job.finish("Bob's result").request)
      await showsWithoutRunning(tab, job, { status: 'error', error: WRONG_USER, cacheStatus: 'off', clips: [] })
      if (reloads) expect(proxy.to('start')).toEqual([])
      const prompt = job.request.messages[0].content
      await eventually(async () => expect(JSON.stringify(await stored(tab))).not.toContain(prompt))

      await signIn(context, 'alice')
      await tab.reload()
      await tab.shows({ cacheStatus: 'ready', clips: [{ status: 'completed' }] })
      expect(job.runs).toHaveLength(0)
    },
  )

  test('the server refuses a start whose cookie changes at the last moment', async ({
    open,
    context,
    server,
    proxy,
    job,
  }) => {
    const tab = await openAsAlice({ open, context, server })
    const cookie = `paperclip_token=${await tokenOf('bob')}`
    let hasChanged = false
    proxy.intercept = ({ endpoint, headers }) => {
      hasChanged ||= endpoint === 'start'
      if (hasChanged) headers.cookie = cookie
    }
    await tab.reload()
    await tab.start(job.finish('text').request)
    await showsWithoutRunning(tab, job, { error: WRONG_USER })
    expect(proxy.to('start').at(-1).status).toBe(409)
  })

  test("a clip of Bob's that is opened is not stored for Alice", async ({ open, context, server, job }) => {
    const tab = await openAsAlice({ open, context, server })
    await tab.page.close()
    await signIn(context, 'bob')
    const bobs = await open({})
    const clipId = await bobs.start(job.finish("Bob's result").request)
    await bobs.shows({ status: 'completed' })
    const other = await open({ ...alice, hook: { clipId } })
    await eventually(async () => expect(await other.run(() => app.users)).toEqual(['bob']))
    await other.shows({ cacheStatus: 'off', clips: [] })
    expect(JSON.stringify(await stored(other))).not.toContain(clipId)
  })

  test('publish() and remove() reject', async ({ open, context, server }) => {
    const tab = await openAsAlice({ open, context, server })
    const { clipId } = await tab.state()
    await signIn(context, 'bob')
    expect(await tab.call('remove', clipId, { server: true })).toMatchObject({ error: WRONG_USER })
    expect(await tab.call('publish', newPaperclipId(), { type: 'note' })).toMatchObject({ error: WRONG_USER })
  })
})

test("after Alice signs out, her retry in another tab is not Bob's, and brings no database back", async ({
  open,
  context,
  server,
  job,
}) => {
  const first = await openAsAlice({ open, context, server })
  const second = await open(alice)
  await second.shows({ status: 'completed' })
  await context.clearCookies()
  await first.run(() => app.client.clear())
  await second.shows({ status: 'idle' })
  await second.run(
    (request) => void app.startClip({ ...request, file_attachments: [new File(['private'], 'a.txt')] }),
    job.finish('read').request,
  )
  await second.shows({ error: { code: 'CLIP_UNAUTHORIZED' } })

  await signIn(context, 'bob')
  await second.run(() => app.retry())
  await eventually(async () => {
    const { error, connectionError } = await second.state()
    if (job.runs.length === 0) expect(connectionError ?? error).toMatchObject(WRONG_USER)
  })
  expect({ runs: job.runs.length, databases: await databaseNames(second) }).toEqual({ runs: 0, databases: [] })
})

test('every tab is told of a change of user, of a return, and of a logout', async ({ open, context, server }) => {
  const tabs = [await openAsAlice({ open, context, server }), await open(alice)]
  await tabs[1].shows({ text: "Alice's result" })
  const wereTold = async (users) => {
    for (const tab of tabs) await eventually(async () => expect(await tab.run(() => app.users)).toEqual(users))
  }
  await signIn(context, 'bob')
  await (await open(bob)).complete(server.job(), "Bob's result")
  await wereTold(['bob'])
  for (const tab of tabs) await tab.shows({ text: '', clips: [], cacheStatus: 'off' })

  await signIn(context, 'alice')
  await open(alice)
  await wereTold(['bob', 'alice'])
  await tabs[0].run(() => app.client.clear())
  await wereTold(['bob', 'alice', null])
})

test('a user whose name is not ASCII is known again', async ({ open, context, server }) => {
  await signIn(context, 'Zoë 李|100%')
  const tab = await open(alice)
  await tab.complete(server.job(), 'first')
  await tab.reload()
  await tab.complete(server.job(), 'second')
  expect(await tab.run(() => app.users)).toEqual([])
})
