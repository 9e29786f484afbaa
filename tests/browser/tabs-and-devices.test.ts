import { describe, expect } from 'vitest'
import { eventually, rig, stored, untilFileIsStored, untilStored } from './rig'

const test = rig({ mode: 'production' })
const ann = { scope: 'ann' }

describe.for([
  ['another tab', ann],
  ['another device', {}],
])('a retry is followed in %s', ([_, config]) => {
  /** Two pages that show one clip, which has ended as `status`. */
  async function endBoth({ open, job }, status) {
    const tab = await open(ann)
    const clipId = await tab.begin(job, 'first')
    const other = await open({ ...config, hook: { clipId } })
    await other.shows({ text: 'first' })
    if (status === 'error') job.fail('CLIP_FAILED')
    else await tab.run(() => app.cancel())
    for (const each of [tab, other]) await each.shows({ status, text: 'first' })
    await eventually(() => expect(job.isRunning).toBe(false))
    return { tab, other }
  }

  test.for(['error', 'cancelled'])('after the status %s', async (status, { open, job }) => {
    const { tab, other } = await endBoth({ open, job }, status)
    job.send('second')
    await tab.run(() => app.retry())
    await other.shows({ status: 'streaming', text: 'second', error: null, ended: false, canRetry: false })
    job.finish(' try')
    await other.shows({ status: 'completed', text: 'second try', ended: true })
    expect(await other.run(() => app.calls.slice(-4))).toEqual(['reset', 'second', ' try', 'complete'])
    expect(job.runs).toHaveLength(2)
  })

  test('where cancel() then stops the new attempt', async ({ open, job }) => {
    const { tab, other } = await endBoth({ open, job }, 'error')
    job.send('second')
    await tab.run(() => app.retry())
    await other.shows({ status: 'streaming', text: 'second' })
    await other.run(() => app.cancel())
    await eventually(() => expect(job.isRunning).toBe(false))
    await tab.shows({ status: 'cancelled', text: 'second' })
  })

  test('once it is in sight again', async ({ open, job }) => {
    const { tab, other } = await endBoth({ open, job }, 'error')
    await other.setVisibility('hidden')
    job.finish('second')
    await tab.run(() => app.retry())
    await tab.shows({ status: 'completed' })
    await other.setVisibility('visible')
    await other.shows({ status: 'completed', text: 'second', error: null })
  })
})

describe('an automatic retry that is due', () => {
  async function failForNow({ open, job }) {
    const tab = await open(ann)
    const clipId = await tab.start(job.request)
    await eventually(() => expect(job.isRunning).toBe(true))
    job.fail('CLIP_RATE_LIMITED', { retry_after: 3000 })
    await tab.shows({ status: 'error', retryAt: expect.any(Number) })
    await untilStored(tab, clipId)
    job.finish('second try')
    return { tab, clipId }
  }

  test('happens after a reload', async ({ open, job }) => {
    const { tab, clipId } = await failForNow({ open, job })
    await tab.reload()
    await tab.shows({ clipId, status: 'completed', text: 'second try' })
    expect(job.runs).toHaveLength(2)
  })

  test('happens once, when its tab is closed and two others open', async ({ open, job }) => {
    const { tab, clipId } = await failForNow({ open, job })
    await tab.page.close()
    for (const other of [await open(ann), await open(ann)]) await other.shows({ clipId, status: 'completed' })
    expect(job.runs).toHaveLength(2)
  })
})

test('a start that was made offline is still `offline` after a reload', async ({ open, job, context }) => {
  // The page's own files come from here, as they would from a service worker.
  await context.route(
    ({ pathname }) => !pathname.startsWith('/api/'),
    async (route) => route.fulfill({ response: await route.fetch() }),
  )
  const tab = await open(ann)
  await tab.shows({ restoring: false })
  await context.setOffline(true)
  const clipId = await tab.start(job.finish('at last').request)
  await tab.hasCached({ clipId, status: 'starting' })
  await tab.shows({ connection: 'offline' })
  await tab.reload()
  await tab.shows({ clipId, status: 'starting', connection: 'offline' })
  await context.setOffline(false)
  await tab.shows({ status: 'completed', text: 'at last' })
})

// Here the browser believes that it is online, as it does on a Wi-Fi that leads nowhere.
test.for([0, 2e6])(
  'a start with a file of %i bytes that reaches no server says so, before and after a reload',
  async (size, { open, job, proxy }) => {
    const tab = await open(ann)
    await tab.shows({ restoring: false })
    proxy.goDown()
    const clipId = await tab.run(
      ([request, size]) => app.startClip({ ...request, file_attachments: [new File([new Uint8Array(size)], 'a')] }).id,
      [job.request, size],
    )
    await tab.hasCached({ clipId, status: 'starting' })
    if (size > 0) await untilFileIsStored(tab, clipId)
    await tab.shows({ connection: 'reconnecting' })
    await tab.reload()
    await tab.shows({ clipId, status: 'starting', connection: 'reconnecting' })
    await tab.shows({ connectionError: { message: expect.stringMatching(/could not be reached/) } })
  },
)

describe('when two tabs use one key', () => {
  test('each comes back to its own job, and a new tab shows the latest', async ({ open, server }) => {
    const [first, second] = [await open(ann), await open(ann)]
    await second.shows({ restoring: false })
    await first.complete(server.job(), 'first')
    await second.complete(server.job(), 'second')
    await Promise.all([first.reload(), second.reload()])
    await first.shows({ text: 'first' })
    await second.shows({ text: 'second' })
    await (await open(ann)).shows({ text: 'second' })
  })

  test('a tab keeps the job that it opened with', async ({ open, server }) => {
    const first = await open(ann)
    await first.complete(server.job(), 'earlier')
    const second = await open(ann)
    await second.shows({ text: 'earlier' })
    await first.complete(server.job(), 'later')
    await second.reload()
    await second.shows({ text: 'earlier' })
  })

  test('reset() in one does not take the job of the other', async ({ open, server }) => {
    const [first, second] = [await open(ann), await open(ann)]
    await first.complete(server.job(), 'first')
    const clipId = await second.complete(server.job(), 'second')
    await first.run(() => app.reset())
    await first.shows({ status: 'idle' })
    expect(JSON.stringify(await stored(first))).toContain(clipId)
    await Promise.all([first.reload(), second.reload()])
    await first.shows({ status: 'idle', restoring: false })
    await second.shows({ clipId, text: 'second' })
  })
})
