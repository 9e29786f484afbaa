import { execFile } from 'node:child_process'
import { promisify } from 'node:util'
import { createClient, PaperclipError } from 'paperclip-client'
import { describe, expect, vi } from 'vitest'
import { root } from '../../scripts/lib/paths'
import { begin, rig, shows } from './rig'

const test = rig()

async function collect(handle, into = []) {
  for await (const delta of handle) into.push(delta)
  return into
}

test('createClient does no I/O, and startClip returns at once', async ({ connect, job }) => {
  const send = vi.fn(fetch)
  const client = connect({ fetch: send })
  await new Promise(setImmediate)
  expect(send).not.toHaveBeenCalled()
  const handle = client.startClip({ ...job.finish('text').request, meta: { title: 'Q3' } })
  expect(handle.getSnapshot()).toMatchObject({ status: 'starting', meta: { title: 'Q3' } })
  expect(handle.getSnapshot()).toMatchObject({ clipId: handle.id, status: 'starting', request: job.request })
  expect(await handle.done).toMatchObject({ status: 'completed', text: 'text', meta: { title: 'Q3' }, progress: 100 })
  expect(await handle.done).toBe(handle.getSnapshot())
  expect(client.clip(handle.id)).toBe(handle)
})

test('a snapshot never changes, and a finished item keeps its identity', async ({ client, job }) => {
  job.send(
    { type: 'chart', data: { a: 1 } },
    { type: 'table', id: 't', data: [1] },
    { type: 'note', id: 'n', data: 'draft' },
  )
  const handle = await begin(client, job, 'a')
  const before = handle.getSnapshot()
  const copy = structuredClone(before.chunks)
  job.finish('b', { type: 'table', id: 't', append: true, data: [2] }, { type: 'note', id: 'n', data: 'final' })
  const { chunks } = await handle.done
  expect(chunks.map(({ data }) => data)).toEqual([{ a: 1 }, [1, 2], 'final', 'ab'])
  expect(chunks[0]).toBe(before.chunks[0])
  expect(before.chunks).toEqual(copy)
})

describe('iterating', () => {
  test('gives what has arrived, and then each delta', async ({ client, job }) => {
    const handle = await begin(client, job, 'so far')
    const deltas = collect(handle)
    job.finish(' more', { type: 'table', data: [1] })
    expect((await deltas).map(({ data }) => data)).toEqual(['so far', ' more', [1]])
    expect((await collect(handle)).map(({ data }) => data)).toEqual(['so far more', [1]])
  })

  test('throws after the partial result of a job that fails, while `done` resolves', async ({ client, job }) => {
    const [handle, deltas] = [client.startClip(job.send('partial').fail('CLIP_OOM').request), []]
    await expect(collect(handle, deltas)).rejects.toMatchObject({ code: 'CLIP_OOM', message: 'As scripted.' })
    expect(deltas).toEqual([{ type: 'text', data: 'partial' }])
    const { error } = await handle.done
    expect(error).toBeInstanceOf(PaperclipError)
    expect(error.suggestion).toMatch(/\w/)
  })

  test('ends at a cancel, and leaving it early cancels nothing', async ({ client, job }) => {
    const handle = client.startClip(job.send('a').request)
    for await (const delta of handle) if (delta.data === 'a') break
    job.send('b')
    await shows(handle, { text: 'ab' })
    const deltas = collect(handle)
    handle.cancel()
    expect(handle.getSnapshot()).toMatchObject({ status: 'cancelled', text: 'ab', error: null })
    expect(await deltas).toHaveLength(1)
    await expect.poll(() => job.isRunning).toBe(false)
  })

  test('throws when the client is disposed, and the job goes on', async ({ client, job, proxy }) => {
    const handle = await begin(client, job, 'a')
    const deltas = collect(handle)
    client.dispose()
    await expect(deltas).rejects.toMatchObject({ code: 'CLIP_INTERRUPTED' })
    await expect.poll(proxy.underWay).toEqual([])
    expect(job.isRunning).toBe(true)
  })

  test("gives everything with the 'none' strategy, which keeps nothing", async ({ client, job }) => {
    const handle = client.startClip(job.finish('a', { type: 'table', data: [] }).request, { cacheStrategy: 'none' })
    expect(await collect(handle)).toHaveLength(2)
    expect(await handle.done).toMatchObject({ status: 'completed', text: '', chunks: [] })
    expect(await client.clip(handle.id, { cacheStrategy: 'memory' }).done).toMatchObject({ text: 'a' })
  })
})

describe('a failure for a passing reason', () => {
  const failBriefly = (job) => job.fail('CLIP_RATE_LIMITED', { retry_after: 50 })

  test('is retried under the same id while there is no output', async ({ client, job }) => {
    const handle = client.startClip(failBriefly(job).finish('second').request)
    const { id } = handle
    expect(await handle.done).toMatchObject({ clipId: id, status: 'completed', text: 'second', retryAt: null })
    expect(job.runs).toHaveLength(2)
  })

  test('is retried as often as the error table says', async ({ client, job }) => {
    for (let count = 0; count < 4; count++) failBriefly(job)
    const { error, canRetry } = await client.startClip(job.request).done
    expect([error.code, error.retryAfter, canRetry, job.runs.length]).toEqual(['CLIP_RATE_LIMITED', 50, true, 4])
  })

  test('shows when its retry is due, which cancel() calls off', async ({ client, job }) => {
    const handle = client.startClip(job.fail('CLIP_RATE_LIMITED', { retry_after: 3_600_000 }).request)
    await shows(handle, { status: 'error', retryAt: expect.closeTo(Date.now() + 3_600_000, -6) })
    handle.cancel()
    expect(await handle.done).toMatchObject({ status: 'cancelled', retryAt: null })
  })

  test.for([
    ['after output', 'partial', {}],
    ['with autoRetry off', { progress: 1 }, { autoRetry: false }],
  ])('is left to the user %s', async ([_, part, options], { client, job }) => {
    const handle = client.startClip(failBriefly(job.send(part)).finish('whole').request, options)
    expect(await handle.done).toMatchObject({ status: 'error', canRetry: true })
    expect(job.runs).toHaveLength(1)
    handle.retry()
    expect(await handle.done).toMatchObject({ status: 'completed', text: 'whole' })
  })
})

test('a cancel in the same tick as the start holds, and retry() runs the job', async ({ client, job, proxy }) => {
  const handle = client.startClip(job.request)
  handle.cancel()
  expect(await handle.done).toMatchObject({ status: 'cancelled' })
  await expect.poll(() => proxy.to('cancel')[0]?.status).toBe(204)
  await expect.poll(() => job.isRunning).toBe(false)
  job.finish('after all')
  handle.retry()
  expect(await handle.done).toMatchObject({ status: 'completed', text: 'after all' })
})

test.for([{}, { scope: 'ann' }])(
  'a Node process exits by itself when its clip is done: %o',
  async (options, { server, job }) => {
    const script = `import('./js/index.ts').then(async ({ createClient }) => {
    const client = createClient(${JSON.stringify({ baseUrl: server.url, ...options })})
    for await (const { data } of client.startClip(${JSON.stringify(job.finish('a', 'b').request)})) process.stdout.write(data)
  })`
    const output = await promisify(execFile)(process.execPath, ['--import', 'tsx', '--eval', script], { cwd: root })
    expect(output).toEqual({ stdout: 'ab', stderr: '' })
  },
)

test('__PAPERCLIP_DEVTOOLS__ has the latest clip, until its client is disposed', async ({ client, job }) => {
  const handle = await begin(client, job, 'a')
  const { clipId, seq, lastFrameAt, streams } = globalThis.__PAPERCLIP_DEVTOOLS__
  expect(streams).toEqual([
    expect.objectContaining({ id: handle.id, kind: 'clip', seq, lastFrameAt, connection: 'live' }),
  ])
  expect([clipId, seq > 1, lastFrameAt]).toEqual([handle.id, true, expect.closeTo(Date.now(), -6)])
  client.dispose()
  expect(globalThis.__PAPERCLIP_DEVTOOLS__.streams).toEqual([])
})

describe('misuse is named, with its cure', () => {
  const request = { model: 'scripted', messages: [{ role: 'user', content: 'Go' }] }
  const circular = { ...request, meta: {} }
  circular.meta.self = circular

  test.for([
    ['http://127.0.0.1', /createClient\(\{ baseUrl \}\)/],
    [null, /createClient\(\{ baseUrl \}\)/],
    [{ cacheStrategy: 'IndexedDB' }, /indexeddb, memory, none/],
    [{ transport: 'sse' }, /fetch, eventsource/],
    [{ scope: { id: 1 } }, /user's id/],
    [{ transport: 'eventsource', headers: { a: 'b' } }, /cannot send headers/],
  ])('createClient(%j)', ([options, words]) => {
    expect(() => createClient(options)).toThrow(words)
  })

  test.for([
    ['no request', undefined, {}, /startClip\(\{ model, messages \}\)/],
    ['a click event', { nativeEvent: {} }, {}, /not a request/],
    ['a circular request', circular, {}, /circular/],
    ['a bad id', { ...request, clip_id: 'a/b' }, {}, /"a\/b" is not an id/],
    ['a file in place of a list', { ...request, file_attachments: new File(['x'], 'a') }, {}, /file_attachments/],
    ['no baseUrl outside a page', request, { baseUrl: undefined }, /Set `baseUrl`/],
    ['a baseUrl with no scheme', request, { baseUrl: '127.0.0.1:1' }, /Set `baseUrl`/],
    ['a line break in a header', request, { headers: { authorization: 'a\nb' } }, /"authorization" cannot be sent/],
    ['scope null', request, { scope: null }, /`scope` is null/],
  ])('startClip with %s', async ([_, request, options, words], { connect }) => {
    const { status, error } = await connect(options).startClip(request).done
    expect([status, error.code, error.message]).toEqual(['error', 'VALIDATION_FAILED', expect.stringMatching(words)])
  })

  test("the server's refusal has each bad field", async ({ client }) => {
    const { error } = await client.startClip({ ...request, messages: [{ role: 'robot', content: 'Go' }] }).done
    expect(error).toMatchObject({ code: 'VALIDATION_FAILED', details: [{ path: '/messages/0/role' }] })
  })

  test("an id that is another request's leaves that clip alone", async ({ client, job }) => {
    const handle = await begin(client, job, 'a')
    expect(client.startClip({ ...job.request, clip_id: handle.id }).id).toBe(handle.id)
    expect(await client.startClip({ ...request, clip_id: handle.id }).done).toMatchObject({ status: 'error' })
    job.finish('b')
    expect(await handle.done).toMatchObject({ status: 'completed', text: 'ab' })
  })

  test('a bad id, or the id of another kind of stream', async ({ client }) => {
    for (const id of ['', '../hello', undefined, 'chn_default']) {
      expect((await client.clip(id).done).error.code).toBe('VALIDATION_FAILED')
    }
    await expect(client.remove('../hello', { server: true })).rejects.toThrow('is not an id')
  })
})
