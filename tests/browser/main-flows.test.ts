import { createHash, randomBytes } from 'node:crypto'
import { describe, expect } from 'vitest'
import { launchChromium, launchFirefox } from '../support'
import { launchWebKit } from '../support/webkit'
import { eventually, stored, storedBlobs, untilStored } from './rig'
import { rigIn } from './rig/any-browser'

const ann = { scope: 'ann' }

/** Playwright gives each page of a browser its own storage, and the pages of a context share theirs. */
async function launchChromiumContext() {
  const browser = await launchChromium()
  const context = await browser.newContext()
  return { newPage: () => context.newPage(), close: () => browser.close() }
}

describe.for([
  ['Chromium', launchChromiumContext],
  ['Firefox', launchFirefox],
  ['WebKit', launchWebKit],
])('in %s', ([browser, launch]) => {
  const test = rigIn(launch)

  test.for(['fetch', 'eventsource'])('a job goes on after a drop: %s', async (transport, { open, job, proxy }) => {
    const tab = await open({ transport })
    await tab.begin(job, 'Süß 🙂')
    proxy.goDown()
    job.send(' und')
    await tab.shows({ text: 'Süß 🙂', connection: 'reconnecting' })
    proxy.comeBack()
    await tab.shows({ text: 'Süß 🙂 und', connection: 'live' })
    job.finish(' mehr')
    await tab.shows({ status: 'completed', text: 'Süß 🙂 und mehr' })
    expect(job.runs).toHaveLength(1)
  })

  test('a reload in mid-job asks only for the rest', async ({ open, job, proxy }) => {
    const tab = await open(ann)
    const clipId = await tab.begin(job, 'cached ')
    const seq = await untilStored(tab, clipId)
    proxy.goDown()
    await tab.reload()
    await tab.shows({ clipId, status: 'streaming', text: 'cached ' })
    proxy.exchanges.length = 0
    proxy.comeBack()
    job.finish('fetched')
    await tab.shows({ status: 'completed', text: 'cached fetched' })
    expect(proxy.cursors(clipId)[0]).toBe(seq)
    expect(job.runs).toHaveLength(1)
  })

  test('a finished clip opens from the cache with no server', async ({ open, job, proxy }) => {
    const tab = await open({ ...ann, history: true })
    const clipId = await tab.complete(job.send({ type: 'table', data: [[1, 2]] }), 'whole')
    proxy.goDown()
    await tab.reload()
    await tab.shows({ clipId, status: 'completed', items: ['table', 'text'], text: 'whole', clips: [{ clipId }] })
  })

  test('a start and a cancel wait in the outbox over a reload, and go out once', async ({ open, job, proxy }) => {
    const tab = await open(ann)
    await tab.shows({ restoring: false })
    proxy.goDown()
    const clipId = await tab.run(
      (request) => app.startClip({ ...request, file_attachments: [new File(['attached'], 'a.txt')] }).id,
      job.send('partial').request,
    )
    await tab.hasCached({ clipId, status: 'starting' })
    await tab.reload()
    proxy.comeBack()
    await tab.shows({ clipId, status: 'streaming', text: 'partial' })
    expect(job.runs).toMatchObject([{ file_attachments: [{ name: 'a.txt', data: btoa('attached') }] }])

    await untilStored(tab, clipId)
    proxy.goDown()
    await tab.run(() => app.cancel())
    await tab.hasCached({ clipId, status: 'cancelled' })
    await tab.reload()
    proxy.comeBack()
    await eventually(() => expect(job.isRunning).toBe(false))
    await tab.shows({ status: 'cancelled', text: 'partial' })
    expect(proxy.to('cancel')).toHaveLength(1)
  })

  test('a large file goes up in parts, and a file result comes down and is cached', async ({ open, job, proxy }) => {
    const result = randomBytes(300_000)
    job.finish({ file: result.toString('base64'), name: 'out.bin', mime_type: 'application/octet-stream' })
    const tab = await open(ann)
    await tab.shows({ restoring: false })
    await tab.run((request) => {
      app.startClip({ ...request, file_attachments: [new File(['0123456789'.repeat(500_000)], 'large.txt')] })
    }, job.request)
    await tab.hasCached({ status: 'completed' })
    expect(proxy.to('files')).toHaveLength(2)
    const received = await (await fetch(job.runs[0].file_attachments[0].url)).text()
    expect(received === '0123456789'.repeat(500_000)).toBe(true)

    const digests = [`file ${createHash('sha256').update(result).digest('base64')}`]
    await tab.shows({ status: 'completed' })
    expect(await tab.digests()).toEqual(digests)
    proxy.goDown()
    await tab.reload()
    await tab.shows({ status: 'completed' })
    expect(await tab.digests()).toEqual(digests)
  })

  test('large file results are cached as Blobs, or as bytes where those are refused', async ({ open, job, proxy }) => {
    const tab = await open(ann)
    const clipId = await tab.begin(job, 'Files')
    const digestOf = (bytes) => createHash('sha256').update(bytes).digest('base64')
    const digests = [`text ${digestOf('Files')}`]
    // Only a piece that is large becomes a Blob, and the network decides on the pieces.
    const isEnough = async () => (browser === 'WebKit' ? digests.length > 2 : (await storedBlobs(tab)) > 0)
    while (!(await isEnough())) {
      const file = randomBytes(600_000)
      digests.push(`file ${digestOf(file)}`)
      job.send({ file: file.toString('base64'), name: 'out.bin', mime_type: 'application/octet-stream' })
      await eventually(async () => expect(await tab.digests()).toEqual(digests))
      await untilStored(tab, clipId)
    }
    job.finish()
    await tab.hasCached({ clipId, status: 'completed' })
    proxy.goDown()
    await tab.reload()
    await tab.shows({ status: 'completed', cacheStatus: 'ready' })
    expect(await tab.digests()).toEqual(digests)
  })

  test('two tabs show one job, and either can cancel it', async ({ open, job }) => {
    const tab = await open(ann)
    const clipId = await tab.begin(job, 'a')
    await untilStored(tab, clipId)
    const other = await open(ann)
    job.send('b')
    for (const each of [tab, other]) await each.shows({ clipId, status: 'streaming', text: 'ab' })
    await other.run(() => app.cancel())
    for (const each of [tab, other]) await each.shows({ status: 'cancelled', text: 'ab' })
    await eventually(() => expect(job.isRunning).toBe(false))
    expect(job.runs).toHaveLength(1)
  })

  test('a logout empties every tab and the cache, and cancels no job', async ({ open, job }) => {
    const tab = await open({ ...ann, history: true })
    await untilStored(tab, await tab.begin(job, 'secret'))
    const other = await open({ ...ann, history: true })
    await other.shows({ text: 'secret' })
    await other.run(() => app.client.clear())
    for (const each of [tab, other]) await each.shows({ status: 'idle', text: '', clips: [] })
    expect(JSON.stringify(await stored(tab))).not.toContain('secret')
    await tab.reload()
    await tab.shows({ status: 'idle', restoring: false, clips: [] })
    expect(job.isRunning).toBe(true)
  })
})
