import { Chat } from '@ai-sdk/react'
import { DefaultChatTransport } from 'ai'
import fc from 'fast-check'
import { createChatTransport } from 'paperclip-client/ai-sdk'
import { expect, vi } from 'vitest'
import { uiChunks } from '../support/ui-chunks'
import { chatRig } from './chat-rig'

const test = chatRig()
const SETTINGS = { seed: 15, numRuns: Number(process.env.PAPERCLIP_CHAT_RUNS ?? 40), endOnFailure: true }

/** Each fault comes after that share of the answer's chunks. */
const faults = fc.array(fc.tuple(fc.nat(100), fc.constantFrom('cut', 'reload', 'reload')), { maxLength: 3 })

const question = { id: 'question', role: 'user', parts: [{ type: 'text', text: 'Well?' }] }
const until = (condition) => vi.waitUntil(condition, { timeout: 30_000, interval: 5 })

/** A chat's options, and the record of its callbacks. */
function recorded(id) {
  const calls = { tools: [], data: [], ends: [] }
  const options = {
    id,
    generateId: () => 'generated',
    onToolCall: ({ toolCall }) => void calls.tools.push({ ...toolCall }),
    onData: (part) => calls.data.push(structuredClone(part)),
    onError: (error) => calls.ends.push(error.message),
    onFinish: ({ isAbort, isError }) => calls.ends.push({ isAbort, isError }),
  }
  return { calls, options }
}

async function withDefaultTransport(server, chunks) {
  const { calls, options } = recorded(crypto.randomUUID())
  server.onCall(options.id, (call) => call.send(...chunks).end())
  const chat = new Chat({ ...options, transport: new DefaultChatTransport({ api: server.routeUrl }) })
  await chat.sendMessage(question)
  return { calls, ...outcomeOf(chat) }
}

const outcomeOf = ({ messages, status, error }) => ({ messages, status, error: error?.message })

/** Plays the answer, and calls `meet` for each fault once the page has read all that came before it. */
async function play(call, chunks, faults, page, meet) {
  let sent = 0
  for (const [share, fault] of faults.toSorted(([a], [b]) => a - b)) {
    const upTo = Math.max(sent + 1, Math.floor((share / 100) * chunks.length))
    if (upTo >= chunks.length) break
    call.send(...chunks.slice(sent, (sent = upTo)))
    const items = chunks.slice(0, sent).filter(({ type }) => !type.endsWith('-delta')).length
    const [row] = await page().client.clips({ from: 'server', tag: `chat:${call.body.id}` })
    const clip = page().client.clip(row.clipId)
    await until(
      () => clip.getSnapshot().chunks.filter(({ data }) => data.type?.endsWith('-delta') === false).length === items,
    )
    await meet(fault)
  }
  call.send(...chunks.slice(sent)).end()
}

test('with cuts and reloads, a chat has the messages and the callbacks of DefaultChatTransport', async ({
  server,
  proxy,
  open,
}) => {
  const property = fc.asyncProperty(uiChunks, faults, async (chunks, faults) => {
    const { calls: expectedCalls, ...expected } = await withDefaultTransport(server, chunks)
    const { calls, options } = recorded(crypto.randomUUID())
    let page = open(options)
    void page.chat.sendMessage(question)
    const call = await server.call(options.id)
    await play(
      call,
      chunks,
      faults,
      () => page,
      async (fault) => {
        if (fault === 'cut') return proxy.cut()
        await page.close()
        page = open(options)
        await until(() => !page.observer.getSnapshot().restoring)
      },
    )
    await until(() => calls.ends.length > 0)
    expect({ calls, ...outcomeOf(page.chat) }).toEqual({ calls: expectedCalls, ...expected })

    await page.close()
    page = open(options)
    await until(() => page.chat.messages.length > 0 && page.chat.status === expected.status)
    expect({ calls, ...outcomeOf(page.chat) }).toEqual({ calls: expectedCalls, ...expected })
    expect(server.callsOf(options.id)).toHaveLength(1)
    await page.close()
  })
  await fc.assert(property, SETTINGS)
}, 600_000)

test('the transport alone resumes to the same messages, and runs each tool once', async ({
  server,
  proxy,
  connect,
}) => {
  const property = fc.asyncProperty(uiChunks, faults, async (chunks, faults) => {
    const { calls: expectedCalls, ...expected } = await withDefaultTransport(server, chunks)
    const { calls, options } = recorded(crypto.randomUUID())
    const load = (messages) => {
      const client = connect()
      return {
        client,
        chat: new Chat({ ...options, messages, transport: createChatTransport(client, { model: 'chat' }) }),
      }
    }
    let page = load([])
    let reading = page.chat.sendMessage(question)
    await play(
      await server.call(options.id),
      chunks,
      faults,
      () => page,
      async (fault) => {
        if (fault === 'cut') return proxy.cut()
        page.client.dispose()
        await reading
        page = load([question])
        reading = page.chat.resumeStream()
        await until(() => page.chat.status !== 'ready')
      },
    )
    await reading
    // The SDK shows a resumed answer from its `start` on, and a new one only once it has content.
    const withContent = ({ messages, ...rest }) => ({
      ...rest,
      messages: messages.filter(({ parts }) => parts.some(({ type }) => type !== 'step-start')),
    })
    expect(withContent(outcomeOf(page.chat))).toEqual(withContent(expected))
    expect(calls.tools).toEqual(expectedCalls.tools)
    expect(calls.data.filter((part) => part.transient)).toEqual(expectedCalls.data.filter((part) => part.transient))
    page.client.dispose()
  })
  await fc.assert(property, { ...SETTINGS, numRuns: SETTINGS.numRuns / 2 })
}, 600_000)
