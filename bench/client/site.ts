// Serves each client's page, and plays the prepared answer to whichever client asks next.
import type { ServerResponse } from 'node:http'
import { setTimeout as sleep } from 'node:timers/promises'
import { fileURLToPath } from 'node:url'
import { gzipSync } from 'node:zlib'
import { serve, type HttpServer } from '../../tests/support/http'
import { bundle } from '../../tests/support/page'
import { hashAttachment } from './backend'
import { CLIENTS, type ClientName } from './clients'
import type { Answer } from './wire/answer'
import { HELLO, PROTOCOL_HEADER } from './wire/paperclip'
import { DURABLE_EMPTY } from './wire/peers'

export interface Site extends HttpServer {
  next: Answer | undefined
  /** What a page sets off by asking for /api/cue. */
  onCue?: () => Promise<void> | undefined
  pageOf(client: ClientName): Promise<string>
}

/** With `keepNames` a profile can name the functions. */
export async function startSite(keepNames: boolean): Promise<Site> {
  const bundles = new Map<string, Map<string, Buffer>>()
  const server = await serve((request, response) => {
    const { pathname, searchParams } = new URL(request.url!, server.url)
    const [, folder = '', file] = pathname.split('/')
    if (pathname === '/api/worker') return void hashAttachment(request, response)
    request.resume()
    if (pathname === '/api/cue') return void site.onCue?.()?.then(() => response.end())
    if (folder !== 'api') return sendFile(response, file ? bundles.get(folder)?.get(file) : HTML, file)
    if (pathname.endsWith('/hello')) return sendJson(response, 200, HELLO)
    if (request.headers.accept === 'application/json') {
      return sendJson(response, 202, { clip_id: site.next?.headers['x-clip-id'] })
    }
    const isBeforeLive = searchParams.has('follow') && !searchParams.has('live')
    const answer = isBeforeLive ? DURABLE_EMPTY : site.next
    if (answer) void play(answer, Number(searchParams.get('pace_ms')), response)
    else response.writeHead(404).end()
  })
  const site: Site = {
    ...server,
    next: undefined,
    async pageOf(client) {
      const page = CLIENTS[client].page!
      if (!bundles.has(page)) bundles.set(page, await gzippedBundle(page, keepNames))
      return `${server.url}/${page}/?client=${client}`
    },
  }
  return site
}

const HTML = gzipSync(`<!doctype html><meta charset="utf-8"><title>Benchmark</title><link rel="icon" href="data:,">
<div id="root"></div><script type="module" src="page.js"></script>`)

function sendFile(response: ServerResponse, gzipped: Buffer | undefined, name: string | undefined): void {
  if (!gzipped) return void response.writeHead(404).end()
  const headers = {
    'content-type': name ? 'text/javascript' : 'text/html',
    'content-encoding': 'gzip',
    // An isolated page has a finer clock.
    'cross-origin-opener-policy': 'same-origin',
    'cross-origin-embedder-policy': 'require-corp',
  }
  response.writeHead(200, headers).end(gzipped)
}

function sendJson(response: ServerResponse, status: number, body: object): void {
  response.writeHead(status, { 'content-type': 'application/json', ...PROTOCOL_HEADER }).end(JSON.stringify(body))
}

async function play(answer: Answer, readerPaceMs: number, response: ServerResponse): Promise<void> {
  const start = performance.now()
  const { headers, pieces, dueMs } = readerPaceMs && answer.atReaderPace ? answer.atReaderPace(readerPaceMs) : answer
  response.writeHead(200, { ...headers, 'cache-control': 'no-store' })
  for (const [index, piece] of pieces.entries()) {
    const wait = start + (dueMs?.[index] ?? 0) - performance.now()
    if (wait > 0) await sleep(wait)
    response.write(piece)
  }
  response.end()
}

async function gzippedBundle(page: string, keepNames: boolean): Promise<Map<string, Buffer>> {
  const scripts = await bundle(fileURLToPath(new URL(`page/${page}`, import.meta.url)), 'production', !keepNames)
  return new Map([...scripts].map(([name, contents]) => [name, gzipSync(contents)]))
}
