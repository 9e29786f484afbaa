import { writeFileSync } from 'node:fs'
import type { IncomingHttpHeaders, ServerResponse } from 'node:http'
import { join } from 'node:path'
import { json } from 'node:stream/consumers'
import { vi } from 'vitest'
import { serve } from './http'
import { startServer, type TestServer } from './server'
import { removeDir, tempDir } from './temp'

/** One request to the route, which the test answers. */
export class RouteCall {
  /** The caller has gone before the answer's end. */
  isAborted = false

  constructor(
    readonly body: { id: string; messages: unknown[] },
    readonly headers: IncomingHttpHeaders,
    readonly response: ServerResponse,
  ) {
    response.on('close', () => (this.isAborted = !response.writableEnded))
  }

  send(...chunks: object[]): this {
    if (!this.response.headersSent) this.response.writeHead(200, { 'content-type': 'text/event-stream' })
    this.response.write(chunks.map((chunk) => `data: ${JSON.stringify(chunk)}\n\n`).join(''))
    return this
  }

  /** Begins an answer with some text. */
  begin(text: string): this {
    return this.send({ type: 'start' }, { type: 'text-start', id: 't' }).say(text)
  }

  say(...deltas: string[]): this {
    return this.send(...deltas.map((delta) => ({ type: 'text-delta', id: 't', delta })))
  }

  /** Ends an answer that `begin` began. */
  finish(): void {
    this.send({ type: 'text-end', id: 't' }, { type: 'finish', finishReason: 'stop' }).end()
  }

  end(): void {
    this.send().response.end('data: [DONE]\n\n')
  }
}

export interface ChatServer extends TestServer {
  /** The app's own address for the route. */
  routeUrl: string
  callsOf(chatId: string): RouteCall[]
  /** Waits for a chat's request of this number, from 0. */
  call(chatId: string, number?: number): Promise<RouteCall>
  /** Has `answer` take each of a chat's requests. */
  onCall(chatId: string, answer: (call: RouteCall) => void): void
}

/** The real server, whose model `chat` is a `useChat` route that the test plays. `moreRoutes` is TOML. */
export async function startChatServer(moreRoutes = '', args: string[] = []): Promise<ChatServer> {
  const [calls, answers] = [[] as RouteCall[], new Map<string, (call: RouteCall) => void>()]
  const route = await serve(async (request, response) => {
    const call = new RouteCall((await json(request)) as RouteCall['body'], request.headers, response)
    calls.push(call)
    answers.get(call.body.id)?.(call)
  })
  const dir = tempDir('routes')
  const routes = join(dir, 'routes.toml')
  writeFileSync(routes, `[[route]]\nmodels = ["chat"]\nkind = "ai-sdk"\nurl = "${route.url}"\n${moreRoutes}`)
  const server = await startServer({ args: ['--routes', routes, ...args] })
  const callsOf = (chatId: string): RouteCall[] => calls.filter((call) => call.body.id === chatId)
  return {
    ...server,
    routeUrl: route.url,
    callsOf,
    call: (chatId, number = 0) => vi.waitUntil(() => callsOf(chatId)[number], { timeout: 60_000, interval: 5 }),
    onCall: (chatId, answer) => void answers.set(chatId, answer),
    async stop() {
      await Promise.all([server.stop(), route.stop()])
      removeDir(dir)
    },
  }
}
