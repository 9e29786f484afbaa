// The servers under test, each fed and read in its own protocol, and each syncing to disk before it delivers.
import { once } from 'node:events'
import { createServer, type AddressInfo, type Socket } from 'node:net'
import { join } from 'node:path'
import { cacheDir, root, serverBinary } from '../../scripts/lib/paths'
import { PRINTED_ADDRESS, startProcess, type ProcessOptions, type RunningProcess } from '../../scripts/lib/process'
import { programPath } from '../../scripts/lib/programs'
import { freePort } from '../../tests/support/http'
import { follow, open, request } from './wire'

export const PEERS_DIR = join(cacheDir, 'peers')

/** What the client asks for in a page, and in Node. `stream_options` in src/engine/context.rs is the source. */
export const READ_OPTIONS = { paced: 'retries=true&pace_ms=50&merge=true', unpaced: 'merge=true' }
export type ReadOptions = keyof typeof READ_OPTIONS

/** What a run has opened, which is closed after it. */
export interface Scope {
  dir: string
  processes: RunningProcess[]
  sockets: { destroy(): void }[]
}

export interface Target {
  /** Creates a stream, and returns the function that writes tokens to it. */
  produce(stream: number): Promise<(tokens: string[]) => void>
  read(stream: number, onTokens: (text: string) => void): Promise<Socket>
}

async function launch(
  scope: Scope,
  command: string,
  args: string[],
  options?: Partial<ProcessOptions>,
): Promise<string> {
  const running = await startProcess(command, args, { ready: PRINTED_ADDRESS, cwd: scope.dir, ...options })
  scope.processes.push(running)
  return running.announced
}

export function launchPaperclip(scope: Scope, args: string[] = [], env?: ProcessOptions['env']): Promise<string> {
  return launch(scope, serverBinary('release'), ['--port', '0', '--log', 'warn', ...args], { env })
}

/** A server that cannot allocate more memory than this. Reaching the cap aborts it. */
export function launchCapped(scope: Scope, bytes: number, args: string[], env: ProcessOptions['env']): Promise<string> {
  const command = [`--data=${bytes}`, serverBinary('release'), '--port', '0', '--log', 'off', ...args]
  return launch(scope, 'prlimit', command, { env })
}

/** Tokens come in as a worker's lines, in a chunked answer as Node and uvicorn send it. */
export async function paperclip(scope: Scope, args: string[], options: ReadOptions): Promise<Target> {
  const waiting = new Map<string, (socket: Socket) => void>()
  const worker = createServer({ noDelay: true }, (socket) => {
    scope.sockets.push(socket.on('error', () => {}))
    socket.on('data', (bytes) => waiting.get(/clp_\d+/.exec(bytes.toString())?.[0] ?? '')?.(socket))
  })
  await once(worker.listen(0, '127.0.0.1'), 'listening')
  scope.sockets.push({ destroy: () => worker.close() })
  const upstream = `http://127.0.0.1:${(worker.address() as AddressInfo).port}`
  const flags = ['--max-jobs', '1000', '--upstream', upstream, '--upstream-kind', 'worker']
  const url = new URL(await launchPaperclip(scope, [...flags, ...args]))
  return {
    async produce(stream) {
      const asked = new Promise<Socket>((resolve) => waiting.set(`clp_${stream}`, resolve))
      await start(url.origin, { clip_id: `clp_${stream}`, model: 'tokens' })
      const socket = await asked
      socket.write('HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n')
      return (tokens) => {
        const lines = tokens.map((token) => `{"text":"${token}"}\n`).join('')
        socket.write(`${lines.length.toString(16)}\r\n${lines}\r\n`, 'latin1')
      }
    },
    read: (stream, onTokens) => readTokens(url.origin, stream, options, onTokens),
  }
}

export function readTokens(
  origin: string,
  stream: number,
  options: ReadOptions,
  onTokens: (text: string) => void,
): Promise<Socket> {
  const head = request('GET', `/api/v1/clip/stream?cursor=clp_${stream}:0&${READ_OPTIONS[options]}`, 'text/plain')
  const decode = (chunk: string): void => onTokens(Buffer.from(chunk, 'base64').toString('latin1'))
  return follow(Number(new URL(origin).port), head, /"chunk":"([^"]*)"/g, decode)
}

export async function start(origin: string, job: object): Promise<void> {
  const headers = { 'content-type': 'application/json', accept: 'application/json' }
  const body = JSON.stringify({ ...job, messages: [{ role: 'user', content: 'go' }] })
  await checked(fetch(`${origin}/api/v1/clip/start`, { method: 'POST', headers, body }))
}

export async function checked(answer: Promise<Response>): Promise<string> {
  const response = await answer
  const text = await response.text()
  if (!response.ok) throw new Error(`${response.url} answered ${response.status}: ${text}`)
  return text
}

export type StoreName = 'SQLite' | 'Redis'

/** Starts Redis if that is the store, and returns the flags that choose the store. */
export async function storeFlags(scope: Scope, store: StoreName): Promise<string[]> {
  if (store === 'SQLite') return []
  const port = String(await freePort())
  const args = ['--bind', '127.0.0.1', '--port', port, '--save', '', '--appendonly', 'yes', '--appendfsync', 'always']
  await launch(scope, programPath('redis-server'), args, { ready: /Ready to accept connections/ })
  return ['--redis', `redis://127.0.0.1:${port}`]
}

/** Tokens come in as POSTs, one in flight for each stream. Those that wait go together, as its own client sends them. */
function durableStreams(scope: Scope, origin: string): Target {
  const port = Number(new URL(origin).port)
  return {
    async produce(stream) {
      await checked(fetch(`${origin}/s${stream}`, { method: 'PUT', headers: { 'content-type': 'text/plain' } }))
      let waiting = ''
      let inFlight = false
      const flush = (): void => {
        inFlight = waiting !== ''
        if (inFlight) socket.write(request('POST', `/s${stream}`, 'text/plain', waiting), 'latin1')
        waiting = ''
      }
      const socket = open(port, (lines) => lines.includes('HTTP/1.1 2') && flush())
      scope.sockets.push(socket)
      await once(socket, 'connect')
      return (tokens) => {
        waiting += tokens.join('')
        if (!inFlight) flush()
      }
    },
    read: (stream, onTokens) =>
      follow(port, request('GET', `/s${stream}?offset=-1&live=sse`, 'text/plain'), /data: ?(\d+)/g, onTokens),
  }
}

export const TARGETS: Record<string, (scope: Scope) => Promise<Target>> = {
  Paperclip: (scope) => paperclip(scope, [], 'paced'),
  'Paperclip, unpaced': (scope) => paperclip(scope, [], 'unpaced'),
  'Paperclip on Redis': async (scope) => paperclip(scope, await storeFlags(scope, 'Redis'), 'paced'),
  async 'durable-streams crate'(scope) {
    const args = ['--port', String(await freePort()), '--data-dir', scope.dir, '--tail-cache-bytes', '65536']
    return durableStreams(scope, await launch(scope, join(PEERS_DIR, 'bin/durable-streams-server'), args))
  },
  async '@durable-streams/server'(scope) {
    return durableStreams(scope, await launch(scope, process.execPath, [join(root, 'bench/server/node-peer.js')]))
  },
}
