import { randomBytes } from 'node:crypto'
import { rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect } from 'vitest'
import { removeDir, tempDir } from '../support'
import { eventually, rig, stored, untilFileIsStored } from './rig'

const [PART, SIZE, LIMIT] = [500_000, 3_200_000, 4_000_000]
const ALL_PARTS = [0, 1, 2, 3, 4, 5, 6]

const test = rig({
  mode: 'production',
  server: { args: ['--part-bytes', `${PART}`, '--attachment-bytes', `${LIMIT}`] },
}).extend({
  /** Picks a file on disk, and starts the job with it. */
  upload: async ({ job }, provide) => {
    const dir = tempDir('upload')
    await provide(async (tab, size = SIZE) => {
      const [path, bytes] = [join(dir, 'größe 100%.bin'), randomBytes(size)]
      writeFileSync(path, bytes)
      await tab.shows({ restoring: false })
      await tab.page.setInputFiles('input', path)
      const clipId = await tab.run(
        (request) => app.startClip({ ...request, file_attachments: document.querySelector('input').files }).id,
        job.finish('read').request,
      )
      return { clipId, path, bytes }
    })
    removeDir(dir)
  },
})

const numberOf = ({ url }) => Number(url.pathname.split('/').at(-1))
const partsSent = (proxy) => proxy.to('files').map(numberOf).sort()

async function expectWorkerGot(job, bytes) {
  expect(job.runs).toHaveLength(1)
  const [{ name, url, data }] = job.runs[0].file_attachments
  expect(name).toBe('größe 100%.bin')
  const received = url ? Buffer.from(await (await fetch(url)).arrayBuffer()) : Buffer.from(data, 'base64')
  expect(received.equals(bytes)).toBe(true)
}

/** Lets the first three parts through, and leaves the others unanswered. */
async function stallMidway(tab, proxy, upload) {
  proxy.intercept = (exchange) => exchange.endpoint === 'files' && numberOf(exchange) >= 3
  const started = await upload(tab)
  await tab.shows({ status: 'starting', upload: { sent: 3 * PART, total: SIZE } })
  await untilFileIsStored(tab, started.clipId)
  return started
}

async function reloadAndUnstall(tab, proxy) {
  proxy.goDown()
  await tab.reload()
  proxy.intercept = undefined
  proxy.exchanges.length = 0
  proxy.comeBack()
}

test.for([0, 100_000])('a file of %i bytes goes inline', async (size, { open, job, proxy, upload }) => {
  const tab = await open()
  const { bytes } = await upload(tab, size)
  await tab.shows({ status: 'completed', request: { file_attachments: [{ size }] } })
  await expectWorkerGot(job, bytes)
  expect(partsSent(proxy)).toEqual([])
})

test('a large file goes in parts with its progress, and only failed parts go again', async ({
  open,
  job,
  proxy,
  upload,
}) => {
  const faults = new Map([
    [1, (response) => response.destroy()],
    [4, (response) => response.writeHead(503).end()],
  ])
  proxy.intercept = (exchange) => {
    const number = exchange.endpoint === 'files' && numberOf(exchange)
    faults.get(number)?.(exchange.response)
    return faults.delete(number)
  }
  const tab = await open()
  const { bytes } = await upload(tab)
  await tab.shows({ status: 'completed', upload: null })
  await expectWorkerGot(job, bytes)
  expect(partsSent(proxy)).toEqual([...ALL_PARTS, 1, 4].sort())
  const sent = await tab.run(() => app.commits.flatMap(({ upload }) => upload?.sent ?? []))
  expect(sent).toEqual(sent.toSorted((a, b) => a - b))
  expect(sent.some((count) => count > 0 && count < SIZE)).toBe(true)
})

test('a reload in mid-upload goes on from the parts that are missing', async ({ open, job, proxy, upload }) => {
  const tab = await open({ scope: 'ann' })
  const { clipId, bytes } = await stallMidway(tab, proxy, upload)
  await reloadAndUnstall(tab, proxy)
  await tab.shows({ clipId, status: 'completed' })
  await expectWorkerGot(job, bytes)
  expect(partsSent(proxy)).toEqual([3, 4, 5, 6])
  await eventually(async () => expect(await stored(tab)).not.toHaveProperty([`f/${clipId}/`]))
})

test('a reload in mid-upload without the file says to pick it again', async ({ open, job, proxy, upload }) => {
  const tab = await open({ scope: 'ann' })
  const { clipId } = await stallMidway(tab, proxy, upload)
  await stored(tab, { [`f/${clipId}/`]: null })
  await reloadAndUnstall(tab, proxy)
  await tab.shows({ clipId, status: 'error', error: { suggestion: 'Pick the file again.' }, upload: null })
  const { bytes } = await upload(tab)
  await tab.shows({ status: 'completed' })
  await expectWorkerGot(job, bytes)
})

test('a file that is deleted in mid-upload says to pick it again', async ({ open, proxy, upload }) => {
  const tab = await open({ scope: 'ann' })
  rmSync((await stallMidway(tab, proxy, upload)).path)
  proxy.intercept = undefined
  proxy.cut()
  await tab.shows({ status: 'error', error: { suggestion: 'Pick the file again.' } })
})

test('cancel() stops an upload, and retry() finishes it', async ({ open, job, proxy, upload }) => {
  const tab = await open({ scope: 'ann' })
  const { bytes } = await stallMidway(tab, proxy, upload)
  await tab.run(() => app.cancel())
  await tab.shows({ status: 'cancelled', upload: null })
  // The page may keep a stream open, to hear of a retry made elsewhere.
  await eventually(() => expect(proxy.underWay().filter((endpoint) => endpoint !== 'stream')).toEqual([]))
  proxy.intercept = undefined
  await tab.run(() => app.retry())
  await tab.shows({ status: 'completed' })
  await expectWorkerGot(job, bytes)
})

test("a file past the server's limit is refused before any of it is sent", async ({ open, proxy, upload }) => {
  const tab = await open()
  await upload(tab, LIMIT + 1)
  await tab.shows({ error: { code: 'CLIP_TOO_LARGE', message: expect.stringContaining(`${LIMIT}`) } })
  expect(partsSent(proxy)).toEqual([])
})
