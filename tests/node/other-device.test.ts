// The server keeps a clip's request, so its owner has all of it on a device that did not start the clip.
import { expect } from 'vitest'
import { answerInstead, webPage } from '../support/gateway'
import { begin, rig, shows } from './rig'

const test = rig()

test('it shows the request, and downloads small and large attachments', async ({ client, connect, job }) => {
  const files = [new File(['a,b'], 'small.csv', { type: 'text/csv' }), new File([new Uint8Array(5e6).fill(7)], 'large')]
  const { id } = client.startClip({ ...job.send('a').request, input: { depth: 2 }, file_attachments: files })
  await expect.poll(() => job.isRunning).toBe(true)

  const other = connect()
  const file_attachments = [{ name: 'small.csv', mime_type: 'text/csv', size: 3 }, { size: 5e6 }]
  await shows(other.clip(id), { request: { ...job.request, input: { depth: 2 }, file_attachments } })
  for (const [index, file] of files.entries()) {
    const bytes = Buffer.from(await (await other.attachment(id, index)).arrayBuffer())
    expect(bytes.equals(Buffer.from(await file.arrayBuffer()))).toBe(true)
  }
})

test('a download that fails says why', async ({ client, proxy, job }) => {
  const { id } = await begin(client, job, 'a')
  await expect(client.attachment(id, 0)).rejects.toMatchObject({ code: 'CLIP_NOT_FOUND' })
  await expect(client.attachment(id, -1)).rejects.toThrow(/not the index/)
  answerInstead(proxy, webPage(200))
  await expect(client.attachment(id, 0)).rejects.toThrow(/other than the server/)
  proxy.goDown()
  await expect(client.attachment(id, 0)).rejects.toMatchObject({ code: 'CLIP_INTERRUPTED' })
})

test('it retries a failed job, which runs once more', async ({ client, connect, job }) => {
  const { clipId } = await client.startClip(job.send('half').fail('CLIP_FAILED').request).done
  const handle = connect().clip(clipId)
  expect(await handle.done).toMatchObject({ status: 'error', text: 'half', canRetry: true })
  job.finish('whole')
  handle.retry()
  expect(await handle.done).toMatchObject({ status: 'completed', text: 'whole' })
  expect(job.runs).toHaveLength(2)
})

test('of two answers the first wins, and the other device is told', async ({ client, connect, job }) => {
  const handle = client.startClip(job.request)
  await expect.poll(() => job.isRunning).toBe(true)
  const otherClient = connect()
  const other = otherClient.clip(handle.id)
  await job.ask('send', { text: 'Send it?' })
  const question = { id: 'send', data: { text: 'Send it?' } }
  for (const each of [handle, other]) await shows(each, { ended: false, question })
  expect(() => handle.answer(1n)).toThrow(/answer cannot send this/)

  otherClient.disconnect()
  other.answer('no')
  handle.answer('yes')
  await shows(handle, { question: null, pending: false, answerError: null })
  await shows(other, { question, pending: true })
  otherClient.reconnect()
  await shows(other, { question: null, pending: false, error: null, answerError: { code: 'CLIP_CONFLICT' } })
})
