import { describe, expect, vi } from 'vitest'
import { chatRig, numbered, reads, turnsOn } from './chat-rig'

const test = chatRig()

describe('in mid-answer', () => {
  test('a second message loses neither answer', async ({ server, open, id }) => {
    const { chat } = open()
    void chat.sendMessage({ text: 'One' })
    const first = (await server.call(id)).begin('Half')
    await reads(chat, ['One', 'Half'], 'streaming')
    numbered(server, id)
    await chat.sendMessage({ text: 'Two' })
    first.say(' and the rest').finish()
    for (const each of [chat, open().chat]) await reads(each, ['One', 'Half and the rest', 'Two', 'Answer 2'])
  })

  test('two messages that are sent at once, offline, each go out once', async ({ server, open, id }) => {
    server.onCall(id, (call) => call.begin(`To ${call.body.messages.at(-1).parts[0].text}`).finish())
    const { chat, client } = open()
    client.disconnect()
    for (const text of ['One', 'Two']) void chat.sendMessage({ text })
    await reads(chat, ['One', 'Two'], 'submitted')
    client.reconnect()
    await reads(chat, ['One', 'To One', 'Two', 'To Two'])
    expect(server.callsOf(id)).toHaveLength(2)
  })

  test('a third message does not replace the first answer, whose callbacks run once', async ({ server, open, id }) => {
    const callbacks = { onToolCall: vi.fn(), onData: vi.fn(), onFinish: vi.fn() }
    const { chat } = open(callbacks)
    void chat.sendMessage({ text: 'One' })
    const first = (await server.call(id)).send({ type: 'data-note', data: 1 }).begin('Half')
    await reads(chat, ['One', 'Half'], 'streaming')
    numbered(server, id)
    for (const text of ['Two', 'Three']) await chat.sendMessage({ text })
    first.say(' and the rest').send({ type: 'tool-input-available', toolCallId: '1', toolName: 'look', input: {} })
    first.finish()
    const all = ['One', 'Half and the rest', 'Two', 'Answer 2', 'Three', 'Answer 3']
    await reads(chat, all)
    await reads(open(callbacks).chat, all)
    expect(Object.values(callbacks).map(({ mock }) => mock.calls.length)).toEqual([1, 1, 3])
    expect(callbacks.onFinish.mock.lastCall[0]).toMatchObject({ message: chat.messages[1], finishReason: 'stop' })
  })

  test("a second message keeps a tool's output in the first answer", async ({ server, open, id }) => {
    const { chat } = open()
    void chat.sendMessage({ text: 'One' })
    const toolCall = { type: 'tool-input-available', toolCallId: '1', toolName: 'look', input: {} }
    const first = (await server.call(id)).send(toolCall).begin('Half')
    await reads(chat, ['One', 'Half'], 'streaming')
    await chat.addToolOutput({ tool: 'look', toolCallId: '1', output: 'Seen' })
    numbered(server, id)
    await chat.sendMessage({ text: 'Two' })
    first.say(' and the rest').finish()
    await reads(chat, ['One', 'Half and the rest', 'Two', 'Answer 2'])
    expect(chat.messages[1].parts[0].output).toBe('Seen')
  })

  test('an edit stops an earlier answer that it cuts off', async ({ server, open, id }) => {
    const { chat } = open()
    void chat.sendMessage({ text: 'One' })
    const first = await server.call(id)
    numbered(server, id)
    await chat.sendMessage({ text: 'Two' })
    await chat.sendMessage({ text: 'Edited', messageId: chat.messages[0].id })
    await expect.poll(() => first.isAborted).toBe(true)
    for (const each of [chat, open().chat]) await reads(each, ['Edited', 'Answer 3'])
  })

  test('a regeneration stops the answer that it replaces', async ({ server, open, id }) => {
    const { chat } = open()
    void chat.sendMessage({ text: 'One' })
    const first = (await server.call(id)).begin('Half')
    await reads(chat, ['One', 'Half'], 'streaming')
    numbered(server, id)
    await chat.regenerate()
    await expect.poll(() => first.isAborted).toBe(true)
    for (const each of [chat, open().chat]) await reads(each, ['One', 'Answer 2'])
  })
})

describe('two pages', () => {
  /** Both show the first turn, and then `offline` loses the network. */
  async function part(server, open, id) {
    numbered(server, id)
    const [online, offline] = [open(), open()]
    await online.chat.sendMessage({ text: 'One' })
    await reads(offline.chat, ['One', 'Answer 1'])
    offline.client.disconnect()
    return [online, offline]
  }

  test('that go on from the same message lose neither branch', async ({ server, open, id }) => {
    const [online, offline] = await part(server, open, id)
    await online.chat.sendMessage({ text: 'Here' })
    void offline.chat.sendMessage({ text: 'There' })
    offline.client.reconnect()
    const all = ['One', 'Answer 1', 'Here', 'Answer 2', 'There', 'Answer 3']
    for (const { chat } of [online, offline, open()]) await reads(chat, all)
    await online.chat.sendMessage({ text: 'Both' })
    await expect.poll(() => turnsOn(online.client, id)).toHaveLength(1)
    await reads(open().chat, [...all, 'Both', 'Answer 4'])
  })

  test("of one browser lose no message that the other's later turns knew nothing of", async ({ server, open, id }) => {
    const [online, offline] = await part(server, open, id)
    void offline.chat.sendMessage({ text: 'There' })
    await reads(offline.chat, ['One', 'Answer 1', 'There'], 'submitted')
    for (const text of ['Here', 'Again']) await online.chat.sendMessage({ text })
    offline.client.reconnect()
    const all = ['One', 'Answer 1', 'There', 'Answer 4', 'Here', 'Answer 2', 'Again', 'Answer 3']
    for (const { chat } of [online, offline, open()]) await reads(chat, all)
  })

  test("show each other's message before its answer has ended", async ({ server, open, id }) => {
    const [online, offline] = await part(server, open, id)
    server.onCall(id, () => {})
    void online.chat.sendMessage({ text: 'Here' })
    await server.call(id, 1)
    void offline.chat.sendMessage({ text: 'There' })
    offline.client.reconnect()
    for (const { chat } of [online, offline]) await reads(chat, ['One', 'Answer 1', 'Here', 'There'], 'submitted')
  })

  test('that edit the same message keep each wording with its answer', async ({ server, open, id }) => {
    const [online, offline] = await part(server, open, id)
    const messageId = online.chat.messages[0].id
    await online.chat.sendMessage({ text: 'Here', messageId })
    void offline.chat.sendMessage({ text: 'There', messageId })
    offline.client.reconnect()
    for (const { chat } of [online, offline, open()]) await reads(chat, ['Here', 'Answer 2', 'There', 'Answer 3'])
  })
})
