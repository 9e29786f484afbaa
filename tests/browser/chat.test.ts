import { expect } from 'vitest'
import { startChatServer } from '../support/chat-route'
import { using } from '../support/fixtures'
import { eventually, PLAIN_HOST, rig, stored, Tab } from './rig'

class ChatTab extends Tab {
  send(text) {
    return this.run((text) => void chat.sendMessage({ text }), text)
  }

  reads(texts, status = 'ready') {
    const shown = () => [[...document.querySelectorAll('p')].map((p) => p.textContent), chat.status, chat.restoring]
    return eventually(async () => expect(await this.run(shown)).toEqual([texts, status, false]))
  }

  calls() {
    return this.run(() => calls())
  }

  /** Waits until the cache has this text in a key that begins so. */
  stores(prefix, text) {
    const has = ([key, value]) => key.startsWith(prefix) && value.includes(text)
    return eventually(async () => expect(Object.entries(await stored(this)).some(has)).toBe(true))
  }
}

/* eslint-disable no-empty-pattern -- Vitest reads a fixture's needs from this pattern */
const test = rig({ page: 'chat' }).extend({
  server: [async ({}, provide) => using(await startChatServer(), provide), { scope: 'file' }],
  id: ({}, provide) => provide(crypto.randomUUID()),
  open: ({ context, proxy, id, problems: _ }, provide) =>
    provide(async ({ device = context, origin = proxy.url } = {}) => {
      const tab = new ChatTab(await device.newPage())
      await tab.page.goto(`${origin}/?id=${id}`)
      await tab.page.waitForFunction(() => window.chat?.restoring === false)
      return tab
    }),
  phone: async ({ browser }, provide) => using(await browser.newContext(), provide),
})

const TOOL_CALL = { type: 'tool-input-available', toolCallId: 'call', toolName: 'locate', input: {} }

test('a reload in mid-answer shows the cache at once, and fetches only the rest', async ({
  open,
  server,
  proxy,
  id,
}) => {
  const tab = await open()
  await tab.send('Count.')
  const call = (await server.call(id)).begin('One')
  await tab.stores('s/chat_', 'One')
  proxy.goDown()
  await tab.page.reload()
  await tab.reads(['Count.', 'One'], 'streaming')

  const [{ clipId }] = await tab.cachedClips()
  proxy.exchanges.length = 0
  call.say(', two').finish()
  proxy.comeBack()
  await tab.goOnline()
  await tab.reads(['Count.', 'One, two'])
  expect(Math.min(...proxy.cursors(clipId))).toBeGreaterThan(0)
  expect(await tab.calls()).toEqual(['finished'])
})

test('offline a chat opens, and its message shows in every tab and goes out once', async ({
  open,
  server,
  proxy,
  id,
}) => {
  server.onCall(id, (call) => call.begin(`Answer ${call.body.messages.length}`).finish())
  const tab = await open()
  await tab.send('First')
  await tab.hasCached({ status: 'completed' })
  proxy.goDown()
  const other = await open()
  await other.reads(['First', 'Answer 1'])
  await tab.send('Second')
  await other.reads(['First', 'Answer 1', 'Second'], 'submitted')
  await tab.page.reload()
  await tab.reads(['First', 'Answer 1', 'Second'], 'submitted')

  proxy.comeBack()
  await Promise.all([tab.goOnline(), other.goOnline()])
  for (const each of [tab, other]) await each.reads(['First', 'Answer 1', 'Second', 'Answer 3'])
  expect(server.callsOf(id)).toHaveLength(2)
})

test('other tabs and devices follow a tool call, which runs only where it was asked for', async ({
  open,
  server,
  phone,
  id,
}) => {
  const tabs = [await open(), await open(), await open({ device: phone })]
  await tabs[1].send('Where am I?')
  ;(await server.call(id)).send({ type: 'start-step' }, { type: 'data-note', data: 1 }, TOOL_CALL).end()
  const next = (await server.call(id, 1)).send({ type: 'start-step' }).begin('!')
  for (const tab of tabs) await tab.reads(['Where am I?', 'Lisbon!'], 'streaming')
  next.finish()
  for (const tab of tabs) await tab.reads(['Where am I?', 'Lisbon!'])
  expect(await Promise.all(tabs.map((tab) => tab.calls()))).toEqual([
    [],
    ['data-note', 'locate', 'finished', 'finished'],
    [],
  ])
  const [first, ...others] = await Promise.all(
    tabs.map((tab) => tab.run(() => JSON.stringify(chat.messages)).then(JSON.parse)),
  )
  expect(others).toEqual([first, first])
  expect(server.callsOf(id)).toHaveLength(2)
})

test.for(['127.0.0.1', PLAIN_HOST])(
  "on %s a tool's output outlasts a reload, and the tool does not run again",
  async (host, { open, server, proxy, id }) => {
    const tab = await open({ origin: `http://${host}:${proxy.port}` })
    await tab.send('Where am I?')
    const call = (await server.call(id)).send({ type: 'start-step' }, { type: 'data-note', data: 1 }, TOOL_CALL)
    await tab.reads(['Where am I?', 'Lisbon'], 'streaming')
    await tab.page.reload()
    await tab.reads(['Where am I?', 'Lisbon'], 'streaming')
    call.end()
    const next = await server.call(id, 1)
    expect(next.body.messages[1].parts.at(-1)).toMatchObject({ state: 'output-available', output: 'Lisbon' })
    expect(await tab.calls()).toEqual(['data-note', 'locate', 'finished'])
  },
)

test('leaving the chat does not stop it, and a missed tool runs on the return', async ({ open, server, id }) => {
  const tab = await open()
  await tab.send('Where am I?')
  const call = (await server.call(id)).send({ type: 'start-step' }).begin('In ')
  await tab.reads(['Where am I?', 'In '], 'streaming')
  await tab.run(() => showChat(false))
  await tab.page.locator('p').first().waitFor({ state: 'detached' })
  call.send(TOOL_CALL).finish()
  await tab.hasCached({ status: 'completed' })
  expect(await tab.calls()).toEqual([])

  await tab.run(() => showChat(true))
  await server.call(id, 1)
  expect(await tab.calls()).toEqual(['locate', 'finished'])
})

test('stop after a reload closes the request to the route, and keeps the text', async ({ open, server, id }) => {
  const tab = await open()
  await tab.send('Count.')
  const call = (await server.call(id)).begin('One')
  await tab.page.reload()
  await tab.reads(['Count.', 'One'], 'streaming')
  await tab.run(() => chat.stop())
  await eventually(() => expect(call.isAborted).toBe(true))
  await tab.hasCached({ status: 'cancelled' })
  // The cache has the cancel and none of the text, as when a write was cut short.
  const [{ clipId }] = await tab.cachedClips()
  await stored(tab, { [`i/${clipId}/head`]: null })
  await tab.page.reload()
  await tab.reads(['Count.', 'One'])
  expect(await tab.calls()).toEqual(['stopped'])
})

test('a logout empties the chat in every tab, and leaves nothing in the browser', async ({ open, server, id }) => {
  const tabs = [await open(), await open()]
  await tabs[0].send('A secret')
  ;(await server.call(id)).send(TOOL_CALL)
  await tabs[0].reads(['A secret', 'Lisbon'], 'streaming')
  await tabs[1].reads(['A secret', ''], 'streaming')
  await tabs[0].run(() => client.clear())
  for (const tab of tabs) await tab.reads([])
  expect(await tabs[0].run(() => Object.keys(localStorage))).toEqual([])
})

test('a device that only followed opens the chat offline, and another scope there shows none of it', async ({
  open,
  server,
  proxy,
  phone,
  id,
}) => {
  server.onCall(id, (call) => call.begin('Yes.').finish())
  const [tab, follower] = [await open(), await open({ device: phone })]
  await tab.send('A secret')
  await follower.hasCached({ status: 'completed' })
  await follower.stores('', 'Yes.')
  await follower.hasCached({ request: expect.objectContaining({ model: 'chat' }) })
  proxy.goDown()
  await follower.page.reload()
  await follower.reads(['A secret', 'Yes.'])
  await follower.run(() => showChat(true, 'ben'))
  await follower.reads([])
})

test('200 turns take at most three times their size, in the browser and on the server', async ({
  open,
  server,
  phone,
  id,
}) => {
  const words = 'Each word of this answer comes as a token of its own.'.split(/(?= )/)
  server.onCall(id, (call) =>
    call
      .begin('')
      .say(...words, ...words)
      .finish(),
  )
  const converse = async (turns) => {
    for (let turn = 0; turn < turns; turn++) await chat.sendMessage({ text: `This is question ${turn}.` })
  }
  const tab = await open()
  await tab.run(converse, 190)
  const follower = await open({ device: phone })
  await tab.run(converse, 10)
  await follower.page.waitForFunction(() => chat.messages.length === 400 && chat.status === 'ready')
  const size = await follower.run(() => JSON.stringify(chat.messages).length)
  for (const each of [tab, follower]) {
    const held = async () => ({ ...(await stored(each)), ...(await each.run(() => ({ ...localStorage }))) })
    await eventually(async () =>
      expect(
        Object.entries(await held())
          .flat()
          .join('').length,
      ).toBeLessThan(3 * size),
    )
  }
  await eventually(async () => {
    const clips = await tab.run((tag) => client.clips({ from: 'server', tag }), `chat:${id}`)
    expect(clips).toHaveLength(1)
    const read = async (path) => (await (await fetch(`${server.url}/api/v1/clip/${path}`)).text()).length
    const [{ clipId }] = clips
    expect((await read(`${clipId}/request`)) + (await read(`stream?cursor=${clipId}:0`))).toBeLessThan(3 * size)
  })
}, 600_000)
