import { request, type IncomingHttpHeaders, type IncomingMessage, type ServerResponse } from 'node:http'
import { serve, type HttpServer } from './http'

/** One request to the API, and its answer. */
export interface Exchange {
  /** `hello`, `start`, `stream`, `cancel`, `files`, or else the path. */
  endpoint: string
  method: string
  url: URL
  headers: IncomingHttpHeaders
  response: ServerResponse
  /** The server's, once it has answered. */
  status?: number
  /** How much of a body the server has sent. */
  bytes: number
  isOpen: boolean
}

export interface FaultyProxy extends HttpServer {
  /** Where requests to the API go. */
  api: string
  exchanges: Exchange[]
  to(endpoint: string): Exchange[]
  /** The endpoint of each request that is under way. */
  underWay(): string[]
  /** The `seq` in each request to `/stream` that has a cursor for this id. */
  cursors(id: string): number[]
  /** Sees each request first, and returns true if the server is not to get it. It may change `url` and `headers`. */
  intercept?(exchange: Exchange): unknown
  /** Takes each piece of an answer's body, in place of writing it to `exchange.response`. */
  relay?(bytes: Buffer, exchange: Exchange): unknown
  /** Drops every request to the API, open or new, until `comeBack`. */
  goDown(): void
  comeBack(): void
}

/** Stands between a client and `api`, keeps a record, and breaks what a test tells it to. Other paths go to `pages`. */
export async function startFaultyProxy(api: string, pages = api): Promise<FaultyProxy> {
  let isDown = false
  const server = await serve(async (incoming, response) => {
    const isApi = incoming.url!.startsWith('/api/')
    const url = new URL((isApi ? proxy.api : pages) + incoming.url)
    const endpoint = /\/(hello|start|stream|cancel|files)\b/.exec(url.pathname)?.[1] ?? url.pathname
    const { origin: _, host: _host, ...headers } = incoming.headers
    const exchange: Exchange = { endpoint, method: incoming.method!, url, headers, response, bytes: 0, isOpen: true }
    if (!isApi) return pass(incoming, exchange, {})
    if (isDown) return response.destroy()
    proxy.exchanges.push(exchange)
    response.on('close', () => (exchange.isOpen = false))
    if ((await proxy.intercept?.(exchange)) !== true && exchange.isOpen) pass(incoming, exchange, proxy)
    else incoming.resume()
  })
  const proxy: FaultyProxy = {
    ...server,
    api,
    exchanges: [],
    to: (endpoint) => proxy.exchanges.filter((exchange) => exchange.endpoint === endpoint),
    underWay: () => proxy.exchanges.filter(({ isOpen }) => isOpen).map(({ endpoint }) => endpoint),
    cursors: (id) =>
      proxy
        .to('stream')
        .flatMap(({ url }) => url.searchParams.getAll('cursor'))
        .filter((cursor) => cursor.startsWith(`${id}:`))
        .map((cursor) => Number(cursor.split(':')[1])),
    cut: () => proxy.exchanges.forEach(({ isOpen, response }) => isOpen && response.destroy()),
    goDown() {
      isDown = true
      proxy.cut()
    },
    comeBack: () => void (isDown = false),
  }
  return proxy
}

function pass(incoming: IncomingMessage, exchange: Exchange, proxy: Pick<FaultyProxy, 'relay'>): void {
  const { url, headers, response } = exchange
  const outgoing = request(url, { method: incoming.method, headers, agent: false }, async (answer) => {
    // A browser silently repeats a request that fails on a connection that it has used before.
    response.writeHead((exchange.status = answer.statusCode!), { ...answer.headers, connection: 'close' })
    try {
      for await (const bytes of answer as AsyncIterable<Buffer>) {
        exchange.bytes += bytes.length
        if (!response.writableEnded) await (proxy.relay ? proxy.relay(bytes, exchange) : response.write(bytes))
      }
      response.end()
    } catch {
      response.destroy()
    }
  })
  outgoing.on('error', () => response.destroy())
  response.on('close', () => outgoing.destroy())
  incoming.pipe(outgoing)
}
