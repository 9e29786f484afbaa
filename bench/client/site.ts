// Serves each client's page, and plays the answer of the run that is under way.
import { getRequestListener } from '@hono/node-server'
import { createWorker, type JobHandler } from 'paperclip-client/worker'
import type { IncomingMessage, ServerResponse } from 'node:http'
import type { Socket } from 'node:net'
import { setTimeout as sleep } from 'node:timers/promises'
import { fileURLToPath } from 'node:url'
import { gzipSync } from 'node:zlib'
import { serve, type HttpServer } from '../../tests/support/http'
import { bundle, forward } from '../../tests/support/page'
import type { Job } from './page/job'
import type { Answer } from './wire/answer'
import { HELLO, PROTOCOL_HEADER } from './wire/paperclip'
import { DURABLE_EMPTY } from './wire/peers'

export interface Run {
  answer: Answer
  /** The real server, if it gets Paperclip's requests. The answer is then its worker's. */
  server?: string
  /** The code of the real server's worker, in place of the answer. */
  worker?: JobHandler
  /** What a page sets off by asking for /api/cue. */
  onCue(): Promise<void>
}

export interface Site extends HttpServer {
  /** Returns what ends the run, and with it the responses that are still open. */
  beginRun(run: Run): () => void
  /** No two runs share an address, so each finds the browser's caches empty. */
  urlOf(page: string, job: Job): Promise<string>
  /** What this run's page has been sent on the connections of its requests under /api. */
  sentBytes(): number
}

/** With `keepNames` a profile can name the functions. */
export async function startSite(keepNames: boolean): Promise<Site> {
  const bundles = new Map<string, Map<string, Buffer>>()
  /** With how much each had sent before its first request of this run. */
  const sockets = new Map<Socket, number>()
  let run: Run & { ended: Promise<void> }

  const worker = createWorker((job) => run.worker!(job), { key: false })
  const answerAsWorker = getRequestListener(worker, { overrideGlobalObjects: false })

  function answerApi(request: IncomingMessage, response: ServerResponse, { pathname, searchParams }: URL): void {
    if (!sockets.has(request.socket)) sockets.set(request.socket, request.socket.bytesWritten)
    if (run.server && pathname.startsWith('/api/v1/')) return forward(request, response, run.server)
    request.resume()
    if (pathname === '/api/cue') return void run.onCue().then(() => response.end())
    if (pathname.endsWith('/hello')) return sendJson(response, 200, HELLO)
    if (request.headers.accept === 'application/json') {
      return sendJson(response, 202, { clip_id: run.answer.headers['x-clip-id'] })
    }
    const isBeforeLive = searchParams.has('follow') && !searchParams.has('live')
    const readerPaceMs = Number(searchParams.get('pace_ms'))
    const paced = readerPaceMs ? run.answer.atReaderPace?.(readerPaceMs) : undefined
    void play(isBeforeLive ? DURABLE_EMPTY : (paced ?? run.answer), response, run.ended)
  }

  const server = await serve((request, response) => {
    const url = new URL(request.url!, server.url)
    const [, folder = '', , file = ''] = url.pathname.split('/')
    if (folder === 'api') return answerApi(request, response, url)
    if (folder !== 'worker') return sendFile(response, bundles.get(folder)?.get(file), file)
    if (run.worker) return void answerAsWorker(request, response)
    request.resume()
    void play(run.answer, response, run.ended)
  })
  return {
    ...server,
    beginRun(next) {
      let end = (): void => {}
      run = { ...next, ended: new Promise((resolve) => (end = resolve)) }
      sockets.clear()
      return end
    },
    async urlOf(page, job) {
      if (!bundles.has(page)) bundles.set(page, await gzippedBundle(page, keepNames))
      return `${server.url}/${page}/${job.clipId}/?${new URLSearchParams({ job: JSON.stringify(job) })}`
    },
    sentBytes: () => [...sockets].reduce((sum, [socket, before]) => sum + socket.bytesWritten - before, 0),
  }
}

/** As a bundler writes it: the chunks that the script needs at once load beside it, and not after it. */
function htmlFor(script: string): string {
  const preloads = [...script.matchAll(/(?:from|import) ?"(\.\/chunk-\w+\.js)"/g)].map(
    ([, chunk]) => `<link rel="modulepreload" href="${chunk}">`,
  )
  return `<!doctype html><meta charset="utf-8"><title>Benchmark</title><link rel="icon" href="data:,">
<div id="root"></div><script type="module" src="page.js"></script>${preloads.join('')}`
}

function sendFile(response: ServerResponse, gzipped: Buffer | undefined, name: string): void {
  if (!gzipped) return void response.writeHead(404).end()
  const headers = {
    'content-type': name ? 'text/javascript' : 'text/html',
    'content-encoding': 'gzip',
    'cache-control': name ? 'max-age=31536000, immutable' : 'no-store',
    // An isolated page has a finer clock.
    'cross-origin-opener-policy': 'same-origin',
    'cross-origin-embedder-policy': 'require-corp',
  }
  response.writeHead(200, headers).end(gzipped)
}

function sendJson(response: ServerResponse, status: number, body: object): void {
  response.writeHead(status, { 'content-type': 'application/json', ...PROTOCOL_HEADER }).end(JSON.stringify(body))
}

async function play(
  { headers, pieces, dueMs, ending }: Answer,
  response: ServerResponse,
  runEnded: Promise<void>,
): Promise<void> {
  const start = performance.now()
  response.writeHead(200, { ...headers, 'cache-control': 'no-store' })
  for (const [index, piece] of pieces.entries()) {
    const wait = start + (dueMs?.[index] ?? 0) - performance.now()
    if (wait > 0) await sleep(wait)
    response.write(piece)
  }
  if (ending) await runEnded
  response.end(ending)
}

/** By file name. The page itself has the empty name. */
async function gzippedBundle(page: string, keepNames: boolean): Promise<Map<string, Buffer>> {
  const scripts = await bundle(fileURLToPath(new URL(`page/${page}`, import.meta.url)), 'production', !keepNames)
  scripts.set('', Buffer.from(htmlFor(Buffer.from(scripts.get('page.js')!).toString())))
  return new Map([...scripts].map(([name, contents]) => [name, gzipSync(contents)]))
}
