import { Chat } from '@ai-sdk/react'
import { createClient } from 'paperclip-client'
import { observeChat } from 'paperclip-client/ai-sdk'
import { expect, test } from 'vitest'
import { startChatServer } from '../support/chat-route'
import { startFaultyProxy } from '../support/faulty-proxy'
import { using } from '../support/fixtures'

/** `open(options)` shows a chat in a new client behind the test's proxy, as a page that has just loaded does. */
export const chatRig = (moreRoutes = '', serverArgs = []) =>
  /* eslint-disable no-empty-pattern -- Vitest reads a fixture's needs from this pattern */
  test.extend({
    server: [async ({}, provide) => using(await startChatServer(moreRoutes, serverArgs), provide), { scope: 'file' }],
    id: ({}, provide) => provide(crypto.randomUUID()),
    proxy: async ({ server }, provide) => using(await startFaultyProxy(server.url), provide),
    connect: async ({ proxy }, provide) => {
      const clients = []
      await provide((options) => clients[clients.push(createClient({ baseUrl: proxy.url, ...options })) - 1])
      clients.forEach((client) => client.dispose())
    },
    open: async ({ connect, id }, provide) => {
      const pages = []
      await provide((options, client = connect()) => {
        const observer = observeChat(client, Chat, { id, model: 'chat', ...options })
        const unsubscribe = observer.subscribe(() => {})
        async function close() {
          unsubscribe()
          await Promise.resolve()
          client.dispose()
        }
        return pages[pages.push({ chat: observer.chat, client, observer, close }) - 1]
      })
      await Promise.all(pages.map((page) => page.close()))
    },
  })

export const textsOf = (chat) => chat.messages.map(({ parts }) => parts.map((part) => part.text ?? '').join(''))

export const reads = (chat, texts, status = 'ready') =>
  expect.poll(() => [textsOf(chat), chat.status], { interval: 10 }).toEqual([texts, status])

export const numbered = (server, id) =>
  server.onCall(id, (call) => call.begin(`Answer ${server.callsOf(id).length}`).finish())

export const turnsOn = (client, id) => client.clips({ from: 'server', tag: `chat:${id}` })
