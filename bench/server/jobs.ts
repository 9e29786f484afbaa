// A worker that writes what a job's `meta` asks for, and the requests that the limit and scaling rows send.
import { once } from 'node:events'
import { Agent, request } from 'node:http'
import { serve } from '../../tests/support/http'
import type { Scope } from './targets'

/** What the worker writes: `line`, whose `*` stands for `fill` letters, `times` over, and then its last line. */
export interface Script {
  line?: string
  fill?: number
  times?: number
  /** It never ends the job. */
  hold?: boolean
}

function findScript(text: string): Script | undefined {
  const encoded = /"meta":\{"script":"([^"]*)"/.exec(text)?.[1]
  return encoded === undefined ? undefined : (JSON.parse(atob(encoded)) as Script)
}

/** Returns the flags that point a server at it. */
export async function launchWorker(scope: Scope): Promise<string[]> {
  const worker = await serve(async (job, response) => {
    // Node closes an idle connection after five seconds, which could fall just as the server uses it again.
    response.setHeader('connection', 'close')
    // Requests may be large, and this one process must not be the bottleneck.
    let script: Script | undefined
    for await (const piece of job) script ??= findScript(String(piece))
    const { line = '', fill = 0, times = 1, hold = false } = script ?? {}
    const bytes = Buffer.from(line.replace('*', 'x'.repeat(fill)) + '\n')
    for (let count = 0; count < times && !response.destroyed; count++) {
      if (!response.write(bytes)) await once(response, 'drain')
    }
    if (!hold) response.end('{"done":true}\n')
  })
  scope.sockets.push({ destroy: () => void worker.stop() })
  return ['--upstream', worker.url, '--upstream-kind', 'worker']
}

export const START = '/api/v1/clip/start'
export const PUBLISH = '/api/agent/publish'

export function startBody(id: string, script: Script = {}, fields: object = {}): string {
  const meta = { script: btoa(JSON.stringify(script)) }
  return JSON.stringify({ clip_id: id, model: 'bench', messages: [], meta, ...fields })
}

export function envelopeBody(id: string, data: unknown): string {
  return JSON.stringify({ paperclip_id: `pc-${id}`, timestamp: 1, version: '1.2', payload: { type: 'note', data } })
}

export function messageBody(count: number, payload: unknown): string {
  return JSON.stringify({ channel: 'chn_a', type: 'note', from: 'a', sequence_id: count, timestamp: 1, payload })
}

export interface Call {
  path: string
  method?: string
  /** Its pieces, so that many calls can share a large one. */
  body?: (string | Buffer)[]
  headers?: Record<string, string>
}

export interface Reply {
  status: number
  /** The end of the answer. */
  tail: string
}

const agent = new Agent({ keepAlive: true })

export function call(origin: string, { path, body, method = body ? 'POST' : 'GET', headers }: Call): Promise<Reply> {
  const length = (body ?? []).reduce((sum, piece) => sum + Buffer.byteLength(piece), 0)
  const sent = { 'content-type': 'application/json', 'content-length': length, ...headers }
  return new Promise((resolve, reject) => {
    const outgoing = request(origin + path, { method, headers: sent, agent }, (response) => {
      let tail = ''
      response.on('data', (piece: Buffer) => (tail = (tail + piece.subarray(-500).toString()).slice(-500)))
      response.on('error', reject).on('end', () => resolve({ status: response.statusCode ?? 0, tail }))
    })
    // A refusal can come while the body is still being written, and the socket can then fail by itself.
    outgoing
      .on('error', reject)
      .on('socket', (socket) => socket.listenerCount('error') > 1 || socket.on('error', () => {}))
    for (const piece of body ?? []) outgoing.write(piece)
    outgoing.end()
  })
}

/** Runs `work` for each number below `count`, by 50 callers at once. */
export async function byFifty(count: number, work: (number: number) => Promise<unknown>): Promise<void> {
  let next = 0
  const caller = async (): Promise<void> => {
    while (next < count) await work(next++)
  }
  await Promise.all(Array.from({ length: 50 }, caller))
}

/** Returns the end of the answer, and throws unless it is a success. */
export async function send(origin: string, request: Call): Promise<string> {
  const { status, tail } = await call(origin, request)
  if (status >= 300 || tail.includes('"type":"error"')) throw new Error(`${request.path} answered ${status}: ${tail}`)
  return tail
}
