import { Chat } from '@ai-sdk/react'
import { getRequestListener } from '@hono/node-server'
import { APICallError, createUIMessageStream, DefaultChatTransport } from 'ai'
import { lastAssistantMessageIsCompleteWithApprovalResponses } from 'ai'
import { createChatTransport } from 'paperclip-client/ai-sdk'
import { createWorker } from 'paperclip-client/worker'
import { afterAll, describe, expect, vi } from 'vitest'
import { serve } from '../support'
import { chatRig, numbered, reads, textsOf, turnsOn } from './chat-rig'

/** A job whose stream has the chunks in its body, followed by output of the job's own. */
async function piped(job) {
  await job.pipe(createUIMessageStream({ execute: ({ writer }) => job.input.chunks.forEach(writer.write) }))
  await job.text('Plain')
  await job.item('table', [1], { id: 'rows' })
  await job.item('table', [2], { id: 'rows', append: true })
}

const worker = await serve(getRequestListener(createWorker({ piped }, { key: 'the-key-of-the-worker' })))
afterAll(() => worker.stop())
process.env.WORKER_KEY = 'the-key-of-the-worker'

const test = chatRig(`[[route]]\nmodels = ["piped"]\nkind = "worker"\nurl = "${worker.url}"\nkey_env = "WORKER_KEY"`)

const user = (id, text) => ({ id, role: 'user', parts: [{ type: 'text', text }] })

describe('the request', () => {
  const lastOnly = ({ id, messages, trigger, body, requestMetadata }) => ({
    body: { id, message: messages.at(-1), trigger, requestMetadata, ...body },
  })

  test.for([undefined, lastOnly])(
    'has the body of DefaultChatTransport, with %o',
    async (prepare, { server, open, id }) => {
      const options = { body: async () => ({ tone: 'dry' }), prepareSendMessagesRequest: prepare }
      server.onCall(id, (call) => call.begin('Yes.').finish())
      async function converse(make) {
        let count = 0
        const chat = make({ id, generateId: () => `id-${count++}` })
        const files = [{ type: 'file', mediaType: 'text/plain', url: 'data:,hi' }]
        await chat.sendMessage({ text: 'One', files }, { body: { length: 'short' }, metadata: 7 })
        await chat.sendMessage({ text: 'Two' })
        await chat.regenerate()
        await chat.sendMessage({ text: 'Edited', messageId: chat.messages[2].id })
        return chat.messages
      }
      const transport = new DefaultChatTransport({ ...options, api: server.routeUrl })
      const expected = await converse((init) => new Chat({ ...init, transport }))
      expect(await converse((init) => open({ ...init, ...options }).chat)).toEqual(expected)
      const bodies = server.callsOf(id).map(({ body }) => body)
      expect(bodies.slice(4)).toEqual(bodies.slice(0, 4))

      const { chat } = open()
      await reads(chat, ['One', 'Yes.', 'Edited', 'Yes.'])
      expect(chat.messages).toEqual(expected)
    },
  )

  test("carries the caller's cookie", async ({ server, open, connect, id }) => {
    void open({}, connect({ headers: { cookie: 'session=ana' } })).chat.sendMessage({ text: 'Hello' })
    expect((await server.call(id)).headers.cookie).toBe('session=ana')
  })

  test('with a header of its own is refused, since the route would not get it', async ({ open }) => {
    const { chat } = open()
    await chat.sendMessage({ text: 'Hello' }, { headers: { 'x-key': 'secret' } })
    expect(chat.error.message).toMatch(/x-key.*forward_headers/)
  })

  test('cannot be left to a transport, whose `body` would be lost', ({ open }) => {
    expect(() => open({ transport: new DefaultChatTransport() })).toThrow(/no `transport`.*`body`/)
  })

  test('waits for the conversation that is being read', async ({ server, open, id }) => {
    numbered(server, id)
    await open().chat.sendMessage({ text: 'One' })
    const { chat } = open()
    await chat.sendMessage({ text: 'Two' })
    expect(textsOf(chat)).toEqual(['One', 'Answer 1', 'Two', 'Answer 2'])
    expect(server.callsOf(id)[1].body.messages).toHaveLength(3)
  })
})

describe('a failure', () => {
  test.for([401, 402, 429])(
    'with status %i keeps its words, and is not retried',
    async (statusCode, { server, open, id }) => {
      server.onCall(id, ({ response }) => response.writeHead(statusCode).end('{"error":"Not now."}'))
      const onError = vi.fn()
      const { chat } = open({ onError })
      await chat.sendMessage({ text: 'Hello' })
      expect(APICallError.isInstance(chat.error)).toBe(true)
      const reloaded = open({ onError }).chat
      await reads(reloaded, ['Hello'], 'error')
      for (const { error } of [chat, reloaded])
        expect(error).toMatchObject({ statusCode, message: '{"error":"Not now."}' })
      expect([onError.mock.calls.length, server.callsOf(id).length]).toEqual([1, 1])
    },
  )

  test('in mid-stream is an error, and keeps the text', async ({ server, open, id }) => {
    server.onCall(id, (call) => call.begin('Half').response.end())
    const { chat } = open()
    await chat.sendMessage({ text: 'Hello' })
    await reads(chat, ['Hello', 'Half'], 'error')
    expect(chat.error.code).toBe('CLIP_INTERRUPTED')
  })

  test('to start loses nothing of the conversation', async ({ server, open, id }) => {
    numbered(server, id)
    const { chat, observer } = open()
    await chat.sendMessage({ text: 'One' })
    observer.setOptions({ id, model: 'unknown' })
    await chat.sendMessage({ text: 'Two' })
    expect(chat.error.message).toContain('no model `unknown`')
    await reads(open().chat, ['One', 'Answer 1'])
  })
})

describe('two pages', () => {
  test('show the same after an edit, a regeneration and a stop in either', async ({ server, open, id }) => {
    const chats = [open().chat, open().chat]
    const bothRead = (...expected) => Promise.all(chats.map((chat) => reads(chat, ...expected)))
    void chats[0].sendMessage({ text: 'One' })
    const call = (await server.call(id)).begin('Half')
    await bothRead(['One', 'Half'], 'streaming')
    await chats[1].stop()
    await bothRead(['One', 'Half'])
    await expect.poll(() => call.isAborted).toBe(true)
    numbered(server, id)
    await chats[1].regenerate()
    await bothRead(['One', 'Answer 2'])
    await chats[0].sendMessage({ text: 'Edited', messageId: chats[0].messages[0].id })
    await bothRead(['Edited', 'Answer 3'])
  })

  test('send an approval once, from the page where it is given', async ({ server, open, id }) => {
    const options = { sendAutomaticallyWhen: lastAssistantMessageIsCompleteWithApprovalResponses }
    const [first, second] = [open(options).chat, open(options).chat]
    void first.sendMessage({ text: 'Pay.' })
    const toolCallId = 'call'
    const asking = [
      { type: 'tool-input-available', toolCallId, toolName: 'pay', input: {} },
      { type: 'tool-approval-request', toolCallId, approvalId: 'sure' },
    ]
    ;(await server.call(id)).send(...asking).end()
    await reads(second, ['Pay.', ''])
    await second.addToolApprovalResponse({ id: 'sure', approved: true })
    ;(await server.call(id, 1)).send({ type: 'tool-output-available', toolCallId, output: 1 }).begin('Paid.').finish()
    for (const chat of [first, second]) await reads(chat, ['Pay.', 'Paid.'])
    expect(first.messages).toEqual(second.messages)
    expect(server.callsOf(id)).toHaveLength(2)
  })

  test('show an approval of an earlier message alike', async ({ server, open, id }) => {
    const { chat } = open()
    const toolCallId = 'call'
    const answers = [
      (call) =>
        call
          .send({ type: 'tool-input-available', toolCallId, toolName: 'pay', input: {} })
          .send({ type: 'tool-approval-request', toolCallId, approvalId: 'sure' })
          .end(),
      (call) => call.begin('Two euros.').finish(),
      (call) => call.send({ type: 'tool-output-available', toolCallId, output: 1 }).begin('Paid.').finish(),
    ]
    server.onCall(id, (call) => answers.shift()(call))
    for (const text of ['Pay.', 'How much?']) await chat.sendMessage({ text })
    await chat.addToolApprovalResponse({ id: 'sure', approved: true })
    await chat.sendMessage()
    for (const each of [chat, open().chat]) await reads(each, ['Pay.', 'Paid.', 'How much?', 'Two euros.'])
  })
})

describe("the app's own history", () => {
  test('begins the conversation, and wins only where it goes on from the last turn', async ({ server, open, id }) => {
    numbered(server, id)
    const messages = [user('old', 'Old')]
    const { chat } = open({ messages })
    await chat.sendMessage({ text: 'New' })
    await reads(open({ messages }).chat, ['Old', 'New', 'Answer 1'])
    const later = open({ messages: [...chat.messages, user('later', 'Later')] })
    await vi.waitUntil(() => !later.observer.getSnapshot().restoring, 30_000)
    await reads(later.chat, ['Old', 'New', 'Answer 1', 'Later'])
  })

  test('is all that the transport needs, and the server keeps one turn of it', async ({ server, connect, id }) => {
    numbered(server, id)
    const client = connect()
    const chat = new Chat({ id, transport: createChatTransport(client, { model: 'chat' }) })
    for (const text of ['One', 'Two', 'Three']) await chat.sendMessage({ text })
    await expect.poll(() => turnsOn(client, id)).toHaveLength(1)
    await chat.resumeStream()
    expect(textsOf(chat)).toEqual(['One', 'Answer 1', 'Two', 'Answer 2', 'Three', 'Answer 3'])
  })
})

test("the transport's stop reaches the route after a reload, and a second resume does not", async ({
  server,
  connect,
  id,
}) => {
  const load = (messages) => new Chat({ id, messages, transport: createChatTransport(connect(), { model: 'chat' }) })
  void load([]).sendMessage({ text: 'Count.' })
  const call = (await server.call(id)).begin('One')
  const chat = load([user('1', 'Count.')])
  void chat.resumeStream()
  await reads(chat, ['Count.', 'One'], 'streaming')
  void chat.resumeStream()
  call.say(', two')
  await expect.poll(() => textsOf(chat).at(-1)).toBe('One, two')
  await chat.stop()
  await expect.poll(() => call.isAborted).toBe(true)
})

test('removing its clips takes a chat from the screen', async ({ server, open, id }) => {
  numbered(server, id)
  const { chat, client } = open()
  await chat.sendMessage({ text: 'One' })
  for (const { clipId } of await turnsOn(client, id)) await client.remove(clipId, { server: true })
  await reads(chat, [])
})

describe('a logout', () => {
  test('keeps the conversation out of a message that follows at once', async ({ server, open, id }) => {
    numbered(server, id)
    const { chat, client } = open()
    await chat.sendMessage({ text: 'A secret' })
    void client.clear()
    await chat.sendMessage({ text: 'Hello' })
    expect(server.callsOf(id)[1].body.messages).toHaveLength(1)
  })

  test('ends a request that is being prepared', async ({ server, open, id }) => {
    numbered(server, id)
    const { chat, client, observer } = open()
    await chat.sendMessage({ text: 'A secret' })
    observer.setOptions({ id, model: 'chat', body: () => client.clear() })
    await chat.sendMessage({ text: 'Another' })
    await reads(chat, [])
    expect(server.callsOf(id)).toHaveLength(1)
  })

  test("empties the SDK's queue", async ({ server, open, id }) => {
    const { chat, client } = open({ experimental_queue: true })
    void chat.sendMessage({ text: 'One' })
    await server.call(id)
    await chat.sendMessage({ text: 'A secret' })
    expect(chat.experimental_queuedMessages).toHaveLength(1)
    await client.clear()
    await reads(chat, [])
    expect(chat.experimental_queuedMessages).toEqual([])
  })
})

test("a message in the SDK's queue outlasts another page's turn, and then goes out", async ({ server, open, id }) => {
  const [sender, { chat }] = [open().chat, open({ experimental_queue: true })]
  void sender.sendMessage({ text: 'One' })
  ;(await server.call(id)).send({ type: 'tool-input-available', toolCallId: '1', toolName: 'ask', input: {} }).end()
  await reads(chat, ['One', ''])
  await chat.sendMessage({ text: 'Queued' })
  numbered(server, id)
  await sender.regenerate()
  await reads(chat, ['One', 'Answer 2', 'Queued', 'Answer 3'])
})

describe('a worker', () => {
  const chunks = [
    { type: 'text-start', id: 't' },
    { type: 'text-delta', id: 't', delta: 'Piped' },
    { type: 'text-end', id: 't' },
    { type: 'source-url', sourceId: '1', url: 'https://example.com' },
  ]

  test('pipes UI message chunks, and its own output becomes parts too', async ({ open }) => {
    const { chat } = open({ model: 'piped', body: { chunks } })
    await chat.sendMessage({ text: 'Go.' })
    expect(chat.lastMessage.parts).toEqual([
      { type: 'text', text: 'Piped', state: 'done' },
      chunks[3],
      { type: 'text', text: 'Plain', state: 'done' },
      { type: 'data-table', id: 'rows', data: [1, 2] },
    ])
  })

  test('fails with the words of an error chunk', async ({ open }) => {
    const { chat } = open({ model: 'piped', body: { chunks: [...chunks, { type: 'error', errorText: 'Tired.' }] } })
    await chat.sendMessage({ text: 'Go.' })
    expect([textsOf(chat), chat.error.message]).toEqual([['Go.', 'Piped'], 'Tired.'])
  })
})
