import { randomUUID } from 'node:crypto'
import type { StartRequest } from 'paperclip-client'
import { createTestServer, type ServerErrorCode, type TestClip } from 'paperclip-client/testing'
import { startScriptedServer } from './scripted-worker'

/** A line of the worker protocol. A string stands for `{text}`. */
type Line = string | Record<string, unknown>

/** A job whose output the test dictates, on either server. Lines that are sent while it does not run wait. */
export interface ProtocolJob {
  request: StartRequest
  /** One for each time that the job was run. */
  runs: unknown[]
  send(...lines: Line[]): unknown
  /** The job must be running. Pass a time limit only for a question that nobody answers. */
  ask(id: string, data: unknown, timeoutMs?: number): unknown
}

/** A server that the protocol's cases run against. */
export interface ProtocolServer {
  fetch(path: string, init?: RequestInit): Promise<Response>
  job(): ProtocolJob
  stop(): unknown
}

export async function startRealServer(): Promise<ProtocolServer> {
  const { url, job, stop } = await startScriptedServer()
  return { fetch: (path, init) => fetch(url + path, init), job, stop }
}

export function startInMemoryServer(): ProtocolServer {
  const jobs = new Map<unknown, InMemoryJob>()
  const server = createTestServer((clip) => jobs.get(clip.request.messages[0]?.content)?.run(clip))
  return {
    fetch: server.fetch,
    job() {
      const job = new InMemoryJob()
      jobs.set(job.request.messages[0]?.content, job)
      return job
    },
    stop() {},
  }
}

/** Plays a worker's lines with the test server's methods. */
class InMemoryJob implements ProtocolJob {
  readonly request = { model: 'scripted', messages: [{ role: 'user' as const, content: randomUUID() }] }
  readonly runs: TestClip[] = []
  private readonly waiting: Line[] = []

  run(clip: TestClip): void {
    this.runs.push(clip)
    this.send()
  }

  ask(id: string, data: unknown, timeoutMs?: number): void {
    const clip = this.runs.at(-1)!
    void clip.ask(id, data)
    if (timeoutMs) clip.expireQuestion()
  }

  send(...lines: Line[]): void {
    this.waiting.push(...lines)
    const clip = this.runs.at(-1)
    while (clip && !clip.ended && this.waiting.length > 0) play(clip, this.waiting.shift()!)
  }
}

function play(clip: TestClip, line: Line): TestClip {
  if (typeof line === 'string') return clip.text(line)
  const { progress, message, reasoning, type, data, file, name, mime_type, error, result, ...item } = line
  if (typeof progress === 'number') return clip.progress(progress, message as string)
  if (typeof reasoning === 'string') return clip.reasoning(reasoning)
  if (typeof type === 'string') return clip.item(type, data, item)
  if (typeof file === 'string') return clip.file(name as string, Buffer.from(file, 'base64'), mime_type as string)
  if (!error) return clip.complete(result)
  const { code, retry_after, ...options } = error as { code: ServerErrorCode; retry_after?: number }
  return clip.fail(code, { retryAfter: retry_after, ...options })
}

export interface ServerEvent {
  name?: string
  id?: string
  data: Record<string, unknown>
}

/** The events of a streaming answer, without its pings. */
export async function* eventsOf(response: Response): AsyncGenerator<ServerEvent> {
  const reader = response.body!.getReader()
  const decoder = new TextDecoder()
  let unfinished = ''
  try {
    for (let read = await reader.read(); !read.done; read = await reader.read()) {
      const events = (unfinished + decoder.decode(read.value, { stream: true })).split('\n\n')
      unfinished = events.pop()!
      for (const event of events) {
        const field = (name: string): string | undefined => new RegExp(`^${name}: (.*)$`, 'm').exec(event)?.[1]
        if (field('event') !== 'ping') yield { name: field('event'), id: field('id'), data: JSON.parse(field('data')!) }
      }
    }
  } finally {
    await reader.cancel()
  }
}

/** The next `count` events, or all until the connection closes. */
export async function take(events: AsyncGenerator<ServerEvent>, count = Infinity): Promise<ServerEvent[]> {
  const taken: ServerEvent[] = []
  while (taken.length < count) {
    const next = await events.next()
    if (next.done) break
    taken.push(next.value)
  }
  return taken
}
