// Jobs that nothing shows any more.
import { expect } from 'vitest'
import { eventually, rig, untilStored } from './rig'

const test = rig({ mode: 'production' })
const ann = { scope: 'ann', history: true }

async function showsOffline({ tab, proxy }, textsById) {
  proxy.goDown()
  await tab.reload()
  for (const [clipId, text] of Object.entries(textsById)) {
    await tab.configure({ hook: { clipId } })
    await tab.shows({ clipId, status: 'completed', text })
  }
}

test('a job whose slot another has taken is fetched to its end', async ({ open, server, proxy }) => {
  const [tab, first, second] = [await open(ann), server.job(), server.job()]
  const clipId = await tab.begin(first, 'left ')
  await tab.begin(second, 'shown')
  first.finish('behind')
  await tab.shows({ text: 'shown', clips: [{ status: 'streaming' }, { clipId, status: 'completed' }] })
  expect(await tab.run(() => app.calls)).not.toContain('complete')
  await showsOffline({ tab, proxy }, { [clipId]: 'left behind' })
})

test('three jobs that were queued offline are all fetched to their end', async ({ open, server, proxy }) => {
  const tab = await open(ann)
  proxy.goDown()
  const [jobs, texts] = [[], {}]
  for (const text of ['one', 'two', 'three']) {
    jobs.push(server.job().send(text))
    texts[await tab.start(jobs.at(-1).request)] = `${text}!`
  }
  proxy.comeBack()
  await tab.goOnline()
  await eventually(() => expect(jobs.every(({ isRunning }) => isRunning)).toBe(true))
  for (const job of jobs) job.finish('!')
  await tab.shows({ clips: Array(3).fill({ status: 'completed' }) })
  await showsOffline({ tab, proxy }, texts)
})

test.for(['before', 'after'])(
  'a job whose tab is closed is fetched by another, which was opened %s',
  async (when, { open, job, proxy }) => {
    const unrelated = { ...ann, hook: { key: 'unrelated' } }
    const early = when === 'before' && (await open(unrelated))
    const closed = await open(ann)
    const clipId = await closed.begin(job, 'a')
    await untilStored(closed, clipId)
    await closed.page.close()
    const tab = early || (await open(unrelated))
    job.finish('b')
    await tab.shows({ clips: [{ clipId, status: 'completed' }] })
    await showsOffline({ tab, proxy }, { [clipId]: 'ab' })
  },
)

test('a job that fails out of sight is listed as failed', async ({ open, job }) => {
  const tab = await open(ann)
  const clipId = await tab.begin(job, 'a')
  await tab.run(() => app.reset())
  await tab.shows({ status: 'idle' })
  job.fail('CLIP_FAILED')
  await tab.shows({ clips: [{ clipId, status: 'error' }] })
})

test('fetching a job for the cache does not count as watching it', async ({ open, job }) => {
  const tab = await open(ann)
  const clipId = await tab.start({ ...job.send('a').request, cancel_if_unwatched_ms: 2000 })
  await tab.shows({ text: 'a' })
  await tab.run(() => app.reset())
  await eventually(() => expect(job.isRunning).toBe(false))
  await tab.shows({ clips: [{ clipId, status: 'cancelled' }] })
})

test('a job that is opened again counts as watched again', async ({ open, job, proxy }) => {
  const tab = await open(ann)
  const clipId = await tab.begin(job, 'a')
  const passiveIds = () =>
    proxy.to('stream').flatMap(({ isOpen, url }) => (isOpen ? [url.searchParams.getAll('passive')] : []))
  await tab.run(() => app.reset())
  await eventually(() => expect(passiveIds()).toEqual([[clipId]]))
  await tab.configure({ hook: { clipId } })
  await eventually(() => expect(passiveIds()).toEqual([[]]))
  job.finish('b')
  await tab.shows({ status: 'completed', text: 'ab' })
})
