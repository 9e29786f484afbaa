// One suite for the real server and for `paperclip-client/testing`, so that an app's tests hold in production.
import { randomUUID } from 'node:crypto'
import { afterAll, beforeAll, beforeEach, describe, expect, test } from 'vitest'
import { base64 } from '../support/frames'
import { eventsOf, startInMemoryServer, startRealServer, take } from '../support/protocol'

const CLIPS = '/api/v1/clip'
const JSON_TYPE = { 'content-type': 'application/json' }
const DONE = { done: true }
const FAILED = { error: { code: 'CLIP_OOM', message: 'Too long.' } }

describe.each([
  ['the real server', startRealServer],
  ['the test server', startInMemoryServer],
])('%s', (_, startServer) => {
  let server, job, id
  beforeAll(async () => void (server = await startServer()))
  afterAll(() => server?.stop())
  beforeEach(() => {
    job = server.job()
    id = `clp_${randomUUID()}`
  })

  const post = (path, body, headers = {}) =>
    server.fetch(path, { method: 'POST', headers: { ...JSON_TYPE, ...headers }, body: JSON.stringify(body) })
  const start = (fields = {}, accept = 'application/json') =>
    post(`${CLIPS}/start`, { clip_id: id, ...job.request, ...fields }, { accept })
  const cancel = (body) => post(`${CLIPS}/${id}/cancel`, body)
  const erase = () => server.fetch(`${CLIPS}/${id}`, { method: 'DELETE' })
  const stream = (query, headers = {}) => server.fetch(`${CLIPS}/stream?${query}`, { headers })
  const read = async (query, headers) => take(eventsOf(await stream(query, headers)))
  const dataOf = (events) => events.filter(({ name }) => !name).map(({ data }) => data)
  const frames = async () => dataOf(await read(`cursor=${id}:0`))

  /** Starts the job with these lines, and returns its events once it has ended. */
  async function run(...lines) {
    job.send(...lines)
    return take(eventsOf(await start({}, 'text/event-stream')))
  }

  async function expectRefusal(answer, status, code, path) {
    const response = await answer
    const { error } = await response.json()
    expect([response.status, error.code]).toEqual([status, code])
    if (path !== undefined) expect(error.details.map((detail) => detail.path)).toEqual([path])
  }
  const expectInvalid = (answer, path) => expectRefusal(answer, 400, 'VALIDATION_FAILED', path)
  const expectConflict = (answer) => expectRefusal(answer, 409, 'CLIP_CONFLICT')

  describe('requests', () => {
    test('hello states the version and the limits', async () => {
      const { time, ...hello } = await (await server.fetch(`${CLIPS}/hello`)).json()
      const { time: _, ...inMemory } = await (await startInMemoryServer().fetch(`${CLIPS}/hello`)).json()
      expect(time).toBeTypeOf('number')
      expect(hello).toMatchObject({ version: '1.2', max_streams: 64, limits: { part_bytes: 4 << 20 } })
      expect(hello).toEqual(inMemory)
    })

    test('every answer names the protocol, and none to a GET may be cached', async () => {
      const gets = [await server.fetch(`${CLIPS}/hello`), await stream(`cursor=${id}:0`), await stream('')]
      const others = [await start(), await start({ model: '' }), await cancel(), await erase(), await erase()]
      for (const { headers } of [...gets, ...others]) expect(headers.get('paperclip-protocol')).toBe('1.2')
      for (const { headers } of gets) expect(headers.get('vary').split(/, */)).toContain('*')
    })

    test('without logins the expected user is passed over', async () => {
      expect((await server.fetch(`${CLIPS}/hello`, { headers: { 'Paperclip-User': 'ada' } })).status).toBe(200)
    })

    test('a wrong method, media type or body is refused', async () => {
      const send = (headers, body) => server.fetch(`${CLIPS}/start`, { method: 'POST', headers, body })
      await expectRefusal(server.fetch(`${CLIPS}/start`), 405, 'VALIDATION_FAILED')
      await expectRefusal(send({ 'content-type': 'text/plain' }, '{}'), 415, 'VALIDATION_FAILED')
      await expectInvalid(send(JSON_TYPE, '{"model":'))
      const headers = new Headers({
        'Content-Type': 'Application/JSON; charset=utf-8',
        Accept: 'application/json, */*',
      })
      expect((await send(headers, `\uFEFF${JSON.stringify(job.request)}`)).status).toBe(202)
    })

    test.for([
      [{ model: undefined }, '/model'],
      [{ model: '' }, '/model'],
      [{ messages: 'Hello' }, '/messages'],
      [{ messages: [{ role: 'robot', content: '' }] }, '/messages/0/role'],
      [{ messages: undefined }, '/messages'],
      [{ messages: undefined, input: null }, '/messages'],
      [{ tags: [''] }, '/tags/0'],
      [{ tags: Array(17).fill('a') }, '/tags'],
      [{ attempt: 0 }, '/attempt'],
      [{ options: [] }, '/options'],
      [{ clip_id: 'a b' }, '/clip_id'],
      [{ clip_id: 'hello' }, '/clip_id'],
      [{ clip_id: 'chn_1' }, '/clip_id'],
      [{ file_attachments: [{ name: 'a', mime_type: '' }] }, '/file_attachments/0'],
      [{ file_attachments: [{ name: 'a', mime_type: '', data: '!' }] }, '/file_attachments/0/data'],
    ])('the start %j is refused at %s', async ([fields, path]) => {
      await expectInvalid(start(fields), path)
      expect(job.runs).toHaveLength(0)
    })
  })

  describe('starting', () => {
    test('a start answers with the id, and makes one if it has none', async () => {
      const named = await start()
      expect([named.status, named.headers.get('x-clip-id'), await named.json()]).toEqual([202, id, { clip_id: id }])
      const unnamed = await start({ clip_id: null })
      expect((await unnamed.json()).clip_id).toMatch(/^clp_/)
    })

    test('a job gives these frames', async () => {
      job.send({ progress: 40, message: 'Reading' }, { reasoning: 'Hm' }, '', 'Hi')
      job.send({ type: 'table', data: [1], id: 't' }, { file: '', name: 'a.txt', mime_type: 'text/plain' })
      job.send({ done: true, result: { pages: 9 } })
      const response = await start({ meta: { title: 'Q3' } }, 'text/event-stream')
      expect(response.headers.get('content-type')).toBe('text/event-stream')
      expect(response.headers.get('cache-control')).toBe('no-cache, no-transform')
      expect(response.headers.get('x-clip-id')).toBe(id)
      const expected = [
        { type: 'handshake', version: '1.2', attempt: 1, meta: { title: 'Q3' }, stored: true },
        { type: 'processing' },
        { type: 'progress', progress: 40, message: 'Reading' },
        { type: 'streaming', chunk_id: 1, chunk: base64('Hm'), kind: 'reasoning' },
        { type: 'streaming', chunk_id: 2, chunk: base64('Hi') },
        { type: 'streaming', chunk_id: 3, chunk: base64('{"type":"table","data":[1],"id":"t"}'), kind: 'json' },
        { type: 'streaming', chunk_id: 4, chunk: '', kind: 'file', name: 'a.txt', mime_type: 'text/plain' },
        { type: 'completed', progress: 100, result: { pages: 9 } },
      ]
      expect(dataOf(await take(eventsOf(response)))).toEqual(
        expected.map((frame, index) => ({ clip_id: id, seq: index + 1, timestamp: expect.any(Number), ...frame })),
      )
    })

    test("an app's own error keeps its reason and details", async () => {
      const error = { code: 'CLIP_FAILED', message: 'Needs Pro', reason: 'PLAN_REQUIRED', details: { plan: 'pro' } }
      expect((await run({ error })).at(-1).data.error).toMatchObject(error)
    })

    test('progress never falls and never passes 100', async () => {
      const events = await run(
        { progress: 50 },
        'a',
        { progress: 20, message: 'Back' },
        'b',
        { progress: 250 },
        'c',
        DONE,
      )
      const reports = dataOf(events).filter(({ type }) => type === 'progress')
      expect(reports.map(({ progress }) => progress)).toEqual([50, 50, 100])
    })

    test('a large item goes on in the next chunk, and long text needs no mark', async () => {
      const long = 'x'.repeat(60_000)
      const chunks = dataOf(await run(long, { type: 'note', data: long }, DONE)).filter(({ chunk }) => chunk)
      expect(chunks.map(({ more }) => more)).toEqual([undefined, undefined, true, undefined])
    })

    test('the same request joins its clip, whatever its key order, nulls and unknown fields', async () => {
      await start({ options: { a: 1, b: 2 } })
      expect((await start({ options: { b: 2, a: 1 }, meta: null, novel: true })).status).toBe(202)
      job.send('once', DONE)
      await frames()
      expect((await start({ options: { a: 1, b: 2 }, attempt: 1 })).status).toBe(202)
      expect(job.runs).toHaveLength(1)
    })

    test('another request under a used id is a conflict, also as a retry', async () => {
      await run(FAILED)
      await expectConflict(start({ model: 'other' }))
      await expectConflict(start({ options: { a: 1 }, attempt: 2 }))
      expect(job.runs).toHaveLength(1)
    })
  })

  describe('retrying', () => {
    test('a running or completed clip is not run again', async () => {
      await start()
      await expectConflict(start({ attempt: 2 }))
      job.send(DONE)
      await frames()
      await expectConflict(start({ attempt: 2 }))
      expect(job.runs).toHaveLength(1)
    })

    test('a failed clip gets a new history, which an earlier attempt joins', async () => {
      const [first, ...failed] = await run('half', FAILED)
      expect(failed.at(-1).data).toMatchObject({ type: 'error', error: FAILED.error })
      job.send('whole', DONE)
      await start({ attempt: 2 })
      await start({ attempt: 1 })
      const [second, ...events] = await read(`cursor=${id}:${failed.length}:${first.data.epoch}`)
      expect(second.data.from).toBe(1)
      expect(second.data.epoch).not.toBe(first.data.epoch)
      expect(dataOf(events)).toMatchObject([{ attempt: 2 }, {}, { chunk: base64('whole') }, { type: 'completed' }])
      expect(job.runs).toHaveLength(2)
    })

    test('a reader that follows retries stays after a failure, until the clip completes', async () => {
      const { epoch } = (await run(FAILED))[0].data
      const atTheEnd = `cursor=${id}:3:${epoch}&retries=true`
      expect(await read(`${atTheEnd}&live=false`)).toMatchObject([{ name: 'sync' }])
      const events = eventsOf(await stream(atTheEnd))
      expect(await take(events, 1)).toMatchObject([{ name: 'sync', data: { epoch, from: 4 } }])
      job.send('whole', DONE)
      await start({ attempt: 2 })
      const [sync, ...retried] = await take(events)
      expect(sync).toMatchObject({ name: 'sync', data: { from: 1 } })
      expect(dataOf(retried).map(({ type }) => type)).toEqual(['handshake', 'processing', 'streaming', 'completed'])
      expect((await stream(`cursor=${id}:4:${sync.data.epoch}&retries=true`)).status).toBe(204)
    })

    test('a start that follows retries outlasts a cancel, and learns of an erasure', async () => {
      job.send('half')
      const events = eventsOf(await post(`${CLIPS}/start?retries=true`, { clip_id: id, ...job.request }))
      await take(events, 4)
      await cancel()
      expect((await take(events, 1))[0].data.type).toBe('error')
      await erase()
      expect(await take(events)).toMatchObject([{ name: 'gone' }])
    })

    test('an unknown id may start at any attempt', async () => {
      job.send(DONE)
      await start({ attempt: 7 })
      expect((await frames())[0].attempt).toBe(7)
    })
  })

  describe('the stored request', () => {
    const get = (path) => server.fetch(`${CLIPS}/${id}/${path}`)
    const retry = (attempt) => post(`${CLIPS}/${id}/retry`, { attempt })
    const expectNotFound = (answer) => expectRefusal(answer, 404, 'CLIP_NOT_FOUND')

    test('input stands in for messages, and input and tags belong to the request', async () => {
      const fields = { messages: undefined, input: { topic: 'Tides' }, tags: ['q3'] }
      expect((await start(fields)).status).toBe(202)
      await expectConflict(start({ ...fields, input: { topic: 'Winds' } }))
      await expectConflict(start({ ...fields, tags: ['q4'] }))
      expect(await (await get('request')).json()).toEqual({ ...fields, model: 'scripted', messages: [] })
    })

    test("it comes without its id, its attempt or its files' contents, which are downloaded one by one", async () => {
      const file_id = `fil_${randomUUID()}`
      for (const [part, body] of [new Uint8Array([0, 255]), new Uint8Array([7])].entries()) {
        await server.fetch(`${CLIPS}/files/${file_id}/${part}`, { method: 'PUT', body })
      }
      const inline = { name: 'a.html', mime_type: 'text/html' }
      const uploaded = { name: 'b.bin', mime_type: 'image/png', size: 3 }
      const file_attachments = [
        { ...inline, data: base64('é') },
        { ...uploaded, file_id, parts: 2 },
      ]
      await start({ attempt: 2, meta: { title: 'Q3' }, novel: true, file_attachments })

      const shown = { ...job.request, meta: { title: 'Q3' }, file_attachments: [{ ...inline, size: 2 }, uploaded] }
      expect(await (await get('request')).json()).toEqual(shown)
      const download = await get('attachments/0')
      const headers = ['content-type', 'x-content-type-options', 'cache-control'].map((name) =>
        download.headers.get(name),
      )
      expect(headers).toEqual(['application/octet-stream', 'nosniff', 'no-store'])
      expect(await download.text()).toBe('é')
      expect([...new Uint8Array(await (await get('attachments/1')).arrayBuffer())]).toEqual([0, 255, 7])
      await expectNotFound(get('attachments/2'))
    })

    test('an unknown or erased clip has none, nor has one that only a cancel has named', async () => {
      await expectNotFound(get('request'))
      await cancel()
      await expectNotFound(get('request'))
      await erase()
      await run(FAILED)
      await erase()
      for (const answer of [get('request'), get('attachments/0'), retry(2)]) await expectNotFound(answer)
    })

    test('a retry needs only the id, and is safe to repeat', async () => {
      await run(FAILED)
      await expectInvalid(retry(undefined), '/attempt')
      for (const answer of [await retry(2), await retry(2)]) {
        expect([answer.status, await answer.json()]).toEqual([202, { clip_id: id }])
      }
      await expectConflict(retry(3))
      job.send('whole', DONE)
      expect(await frames()).toMatchObject([{ attempt: 2 }, {}, { chunk: base64('whole') }, { type: 'completed' }])
      await expectConflict(retry(3))
      expect((await start({ attempt: 2 })).status).toBe(202)
      expect(job.runs).toHaveLength(2)
    })
  })

  describe('questions', () => {
    const answer = (value, question_id = 'send') => post(`${CLIPS}/${id}/answer`, { question_id, value })
    const asked = { type: 'question', question: { id: 'send', data: { text: 'Send it?' } } }

    async function ask(timeoutMs) {
      await start()
      await expect.poll(() => job.runs).toHaveLength(1)
      await job.ask('send', asked.question.data, timeoutMs)
    }

    async function framesOfQuestions() {
      const ofQuestions = (await frames()).filter(({ type }) => type === 'question' || type === 'answered')
      return ofQuestions.map(({ clip_id, seq, timestamp, ...frame }) => frame)
    }

    test.for([{ to: 'Ada', copies: 2 }, null, false])(
      'the first answer wins, and may be repeated: %j',
      async (value) => {
        await ask()
        await expectConflict(answer(value, 'other'))
        await expectInvalid(answer(undefined), '/value')
        expect((await answer(value)).status).toBe(204)
        await expectConflict(answer('too late'))
        job.send(DONE)
        expect(await framesOfQuestions()).toEqual([asked, { type: 'answered', question_id: 'send', value }])
        expect((await answer(value && { copies: 2, to: 'Ada' })).status).toBe(204)
      },
    )

    test('one that times out is closed with no value', async () => {
      await ask(1)
      job.send(DONE)
      expect(await framesOfQuestions()).toEqual([asked, { type: 'answered', question_id: 'send' }])
      await expectConflict(answer(true))
    })

    test('a cancel closes it, and an unknown clip has none', async () => {
      await expectRefusal(answer(true), 404, 'CLIP_NOT_FOUND')
      await ask()
      await cancel()
      await expectConflict(answer(true))
      expect(await framesOfQuestions()).toEqual([asked])
    })
  })

  describe('cancelling and erasing', () => {
    const cancelled = { type: 'error', error: { code: 'CLIP_CANCELLED' } }

    test('a cancel ends the log and keeps its output', async () => {
      job.send('half')
      const events = eventsOf(await start({}, 'text/event-stream'))
      await take(events, 4)
      expect((await cancel()).status).toBe(204)
      expect(dataOf(await take(events))).toMatchObject([cancelled])
      expect((await frames()).map(({ type }) => type)).toEqual(['handshake', 'processing', 'streaming', 'error'])
    })

    test('a cancel that overtakes its start can be read, and the start runs nothing', async () => {
      expect((await cancel({ attempt: 1 })).status).toBe(204)
      expect(await frames()).toMatchObject([{ type: 'handshake' }, cancelled])
      expect(dataOf(await run())).toMatchObject([{ type: 'handshake' }, cancelled])
      expect(job.runs).toHaveLength(0)
    })

    test('a cancel that overtakes a retry holds for it', async () => {
      await run(FAILED)
      await cancel({ attempt: 2 })
      await start({ attempt: 2 })
      expect(await frames()).toMatchObject([{ attempt: 2 }, cancelled])
      await expectConflict(start({ model: 'other', attempt: 3 }))
      expect(job.runs).toHaveLength(1)
    })

    test('a cancel leaves a later attempt and a completed clip alone', async () => {
      await start({ attempt: 2 })
      await cancel({ attempt: 1 })
      job.send(DONE)
      await frames()
      expect((await cancel({ attempt: 3 })).status).toBe(204)
      expect((await frames()).at(-1).type).toBe('completed')
      await expectInvalid(cancel({ attempt: 'last' }), '/attempt')
    })

    test('an erased clip is gone, and its id is free', async () => {
      await run(DONE)
      expect((await erase()).status).toBe(204)
      await expectRefusal(erase(), 404, 'CLIP_NOT_FOUND')
      const gone = { name: 'gone', data: { stream: id, error: { code: 'CLIP_NOT_FOUND' } } }
      expect(await read(`cursor=${id}:0`)).toMatchObject([gone])
      expect((await start({ model: 'other' })).status).toBe(202)
    })
  })

  describe('reading', () => {
    test('a cursor resumes, and one from another history or past the head starts over', async () => {
      const { epoch } = (await run('a', 'b', DONE))[0].data
      for (const [position, from] of [
        ['3', 4],
        [`3:${epoch}`, 4],
        ['3:other', 1],
        ['5:other', 1],
        [`9:${epoch}`, 1],
      ]) {
        const [sync, first] = await read(`cursor=${id}:${position}`)
        expect(sync).toEqual({ name: 'sync', id: `${from - 1}:${epoch}`, data: { stream: id, epoch, from, head: 5 } })
        expect(first).toMatchObject({ id: `${from}:${epoch}`, data: { seq: from } })
      }
    })

    test('an EventSource resumes from its last id, and is stopped at the end', async () => {
      const { epoch } = (await run('a', DONE))[0].data
      expect(dataOf(await read(`cursor=${id}:0`, { 'Last-Event-ID': `3:${epoch}` }))).toMatchObject([{ seq: 4 }])
      expect((await stream(`cursor=${id}:0`, { 'Last-Event-ID': `4:${epoch}` })).status).toBe(204)
      expect((await stream(`cursor=${id}:4`)).status).toBe(204)
    })

    test('several streams share a connection, without ids, and one that is gone stops no other', async () => {
      await run(DONE)
      const events = await read(`cursor=${id}:0&cursor=clp_unknown:0`)
      expect(events.map(({ name }) => name ?? 'frame').sort()).toEqual(['frame', 'frame', 'frame', 'gone', 'sync'])
      expect(events.filter((event) => event.id)).toEqual([])
    })

    test('a POST reads as a GET does, and neither pace nor passive changes what is read', async () => {
      await run('a', 'b', DONE)
      const posted = await server.fetch(`${CLIPS}/stream?cursor=${id}:0&pace_ms=50&passive=${id}`, { method: 'POST' })
      expect(await take(eventsOf(posted))).toEqual(await read(`cursor=${id}:0`))
    })

    test('live=false sends what is stored and closes', async () => {
      await start()
      expect(dataOf(await read(`cursor=${id}:0&live=false`))[0].type).toBe('handshake')
    })

    test('a malformed reading is refused', async () => {
      for (const query of ['', 'cursor=a:x', 'cursor=a.b:0', 'cursor=a:0&cursor=a:1']) {
        await expectInvalid(stream(query), '/cursor')
      }
      await expectInvalid(stream('cursor=a:0&live=maybe'), '/live')
      const tooMany = Array.from({ length: 65 }, (_, index) => `cursor=c${index}:0`).join('&')
      await expectRefusal(stream(tooMany), 413, 'CLIP_TOO_LARGE')
    })
  })

  describe('uploads', () => {
    test('a start needs all the parts and their true size, and erasing the clip erases them', async () => {
      const file_id = `fil_${randomUUID()}`
      const put = (part, body) => server.fetch(`${CLIPS}/files/${file_id}/${part}`, { method: 'PUT', body })
      const naming = (size) => start({ file_attachments: [{ name: 'a', mime_type: '', file_id, parts: 2, size }] })
      expect((await put(1, new Uint8Array(2))).status).toBe(204)
      await expectInvalid(naming(2), '/file_attachments/0/file_id')
      await put(0, new Blob(['abc']))
      await expectInvalid(naming(4), '/file_attachments/0/file_id')
      expect((await naming(5)).status).toBe(202)
      await erase()
      await expectInvalid(naming(5), '/file_attachments/0/file_id')
      await expectInvalid(put('first', 'abc'))
    })
  })

  describe('sessions', () => {
    let session
    beforeEach(() => void (session = `pc-${randomUUID()}`))
    const envelope = (fields) => ({
      paperclip_id: session,
      timestamp: 1,
      version: '1.2',
      payload: { type: 'note' },
      ...fields,
    })
    const publish = (fields) => post('/api/agent/publish', envelope(fields))
    const seqOf = async (fields) => (await (await publish(fields)).json()).seq

    test('a reader that waits has the epoch 0, then every envelope', async () => {
      const events = eventsOf(await stream(`cursor=${session}:0`))
      expect((await take(events, 1))[0].data).toEqual({ stream: session, epoch: '0', from: 1, head: 0 })
      await publish()
      const [sync, first] = await take(events, 2)
      await events.return()
      expect(sync).toMatchObject({ name: 'sync', data: { from: 1, epoch: expect.not.stringMatching(/^0$/) } })
      expect(first.data).toEqual(envelope({ seq: 1 }))
      expect(dataOf(await read(`cursor=${session}:0:0&live=false`))).toEqual([first.data])
    })

    test('a repeat is stored once, and no envelope can place itself in another stream', async () => {
      expect([await seqOf(), await seqOf({ seq: 9, clip_id: 'clp_1' }), await seqOf({ timestamp: 2 })]).toEqual([
        1, 1, 2,
      ])
      await publish({ timestamp: 3, channel: 'chn_1', span: 2, own: true })
      const stored = dataOf(await read(`cursor=${session}:2&live=false`))
      expect(stored).toEqual([envelope({ timestamp: 3, own: true, seq: 3 })])
    })

    test("the session's own endpoint names its events", async () => {
      await publish()
      const events = await take(eventsOf(await server.fetch(`/api/agent/stream?pc_id=${session}&live=false`)))
      expect(events.map(({ name }) => name)).toEqual(['sync', 'note'])
      await expectInvalid(server.fetch('/api/agent/stream?pc_id=clp_1'), '/pc_id')
    })

    test('a malformed envelope is refused', async () => {
      await expectInvalid(publish({ paperclip_id: 'clp_1' }), '/paperclip_id')
      await expectInvalid(publish({ version: '2.0' }), '/version')
      await expectInvalid(publish({ payload: { type: 'sync' } }), '/payload/type')
      await expectInvalid(publish({ trace: [{}] }), '/trace/0/service')
    })
  })

  describe('lists', () => {
    let tag, list
    beforeEach(() => {
      tag = `größe/${randomUUID()}`
      list = `list.2.${Buffer.from(tag).toString('base64url')}`
    })

    test('a list follows a clip from its start to its removal', async () => {
      const events = eventsOf(await stream(`cursor=${list}`))
      let head = 0
      async function reach(isMet) {
        for (;;) {
          const [{ name, data }] = await take(events, 1)
          expect({ name, ...data }).toMatchObject({ name: 'sync', stream: list, head: ++head, from: head + 1 })
          if (isMet(data.rows[0])) return data.rows[0]
        }
      }
      await reach((row) => !row)
      await start({ tags: [tag], meta: { title: 'Q3' } })
      await expect.poll(() => job.runs).toHaveLength(1)
      await job.ask('send', { to: 'Bo' })
      expect(await reach((row) => row?.question)).toEqual({
        clip_id: id,
        status: 'processing',
        progress: 0,
        created_at: expect.any(Number),
        tags: [tag],
        meta: { title: 'Q3' },
        request: { ...job.request, tags: [tag], meta: { title: 'Q3' } },
        question: { id: 'send', data: { to: 'Bo' } },
      })
      await cancel()
      expect(await reach((row) => row.status === 'cancelled')).not.toHaveProperty('question')
      await erase()
      await reach((row) => !row)
      await events.return(undefined)
    })

    test('it has the newest of its tag, and sends no row that the cursor shows to be known', async () => {
      const ids = []
      for (const [tags, input, ...lines] of [
        [[tag], 1, DONE],
        [['other', tag], 'x'.repeat(16 << 10), { progress: 12.5 }, FAILED],
        [[tag], 3, 'a', DONE],
        [['other'], 4, DONE],
      ]) {
        ids.push((id = `clp_${randomUUID()}`))
        job.send(...lines)
        await take(eventsOf(await start({ tags, input }, 'text/event-stream')))
      }
      const [{ data }, ...rest] = await read(`cursor=${list}&live=false`)
      expect(rest).toEqual([])
      expect(data.rows.map((row) => [row.clip_id, row.status, row.progress, row.request?.input])).toEqual([
        [ids[2], 'completed', 100, 3],
        [ids[1], 'error', 12, undefined],
      ])
      const [again] = await read(`cursor=${list}.again:1:${data.epoch}&live=false`)
      expect(again.data).toMatchObject({ epoch: data.epoch, head: 1, rows: [0, 1] })
    })

    test('a malformed list, and one past the limit, are refused', async () => {
      await expectInvalid(stream('cursor=list.x'), '/cursor')
      await expectInvalid(stream('cursor=list.5.a'), '/cursor')
      await expectRefusal(stream('cursor=list.1001'), 413, 'CLIP_TOO_LARGE')
    })
  })

  describe('channels', () => {
    let channel
    beforeEach(() => void (channel = `chn_${randomUUID()}`))
    const message = (fields) => ({ channel, type: 'note', from: 'ocr', sequence_id: 1, timestamp: 1, ...fields })
    const send = (fields) => post(`${CLIPS}/channels/${channel}/messages`, message(fields))
    const seqOf = async (fields) => (await (await send(fields)).json()).seq
    const report = (state, sequence_id) => send({ type: 'state', sequence_id, payload: { agentId: 'ocr', state } })

    test('a resend gets the first seq, and a reader that waited gets every message', async () => {
      const [sync] = await read(`cursor=${channel}:0&live=false`)
      expect(sync.data).toEqual({ stream: channel, epoch: '0', from: 1, head: 0, snapshot: [] })
      expect([await seqOf({ clip_id: 'clp_1' }), await seqOf(), await seqOf({ sequence_id: 2 })]).toEqual([1, 1, 2])
      const [resumed, ...events] = await read(`cursor=${channel}:0:0&live=false`)
      expect(resumed.data.snapshot).toBeUndefined()
      expect(dataOf(events)).toEqual([message({ seq: 1 }), message({ sequence_id: 2, seq: 2 })])
    })

    test('a new reader gets the latest states, which an overtaken report does not change', async () => {
      async function snapshot(position) {
        // The test server holds messages for a channel's first reader, which this is.
        await read(`cursor=${channel}:0:0&live=false`)
        const [sync, ...events] = await read(`cursor=${channel}:${position}&live=false`)
        expect([sync.data.from, events]).toEqual([sync.data.head + 1, []])
        return sync.data.snapshot.map(({ payload, seq }) => [payload.state, seq])
      }
      await report('done', 5)
      await report('processing', 4)
      expect(await snapshot('0')).toEqual([['done', 1]])
      await report('ready', 1)
      expect(await snapshot('1:other')).toEqual([['ready', 3]])
    })

    test('a malformed message is refused', async () => {
      await expectInvalid(send({ channel: 'chn_other' }), '/channel')
      await expectInvalid(send({ from: 'paperclip' }), '/from')
      await expectInvalid(send({ sequence_id: undefined }), '/sequence_id')
      await expectInvalid(report('asleep', 1), '/payload/state')
      await expectInvalid(send({ type: 'state', payload: { agentId: 'other', state: 'done' } }), '/payload/agentId')
    })
  })
})
