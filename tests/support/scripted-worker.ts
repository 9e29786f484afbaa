import { randomUUID } from 'node:crypto'
import type { ServerResponse } from 'node:http'
import { json } from 'node:stream/consumers'
import type { StartRequest } from 'paperclip-client'
import type { Writer } from '../../js/wire'
import { serve } from './http'
import { startServer, type ServerOptions, type TestServer } from './server'

/** A job whose output the test dictates. Parts that are sent while it does not run wait for its next run. */
export class ScriptedJob {
  readonly request: { model: string; messages: { role: 'user'; content: string }[] }
  /** What the server has asked of the worker: one request for each time that the job was paid for. */
  readonly runs: StartRequest[] = []
  private response: ServerResponse | undefined
  private readonly waiting: object[] = []

  constructor(prompt: string) {
    this.request = { model: 'scripted', messages: [{ role: 'user', content: prompt }] }
  }

  get isRunning(): boolean {
    return !!this.response
  }

  /** Sends lines of the worker protocol. A string stands for `{text}`. */
  send(...parts: (string | object)[]): this {
    return this.sendAll(parts)
  }

  sendAll(parts: (string | object)[]): this {
    for (const part of parts) this.waiting.push(typeof part === 'string' ? { text: part } : part)
    if (!this.response) return this
    const last = this.waiting.findIndex((part) => 'done' in part || 'error' in part)
    const lines = this.waiting.splice(0, last + 1 || Infinity).map((part) => `${JSON.stringify(part)}\n`)
    this.response[last < 0 ? 'write' : 'end'](lines.join(''))
    if (last >= 0) this.response = undefined
    return this
  }

  finish(...parts: (string | object)[]): this {
    return this.send(...parts, { done: true })
  }

  fail(code: string, more: object = {}): this {
    return this.send({ error: { code, message: 'As scripted.', ...more } })
  }

  /** Asks the user through the present run's writer, which ends that run. */
  ask(id: string, data: unknown, timeout_ms?: number): Promise<void> {
    return this.write({ ask: id, data, timeout_ms })
  }

  /** Sends all of the present run's lines through its writer, as a run after a checkpoint must. */
  async write(...lines: object[]): Promise<void> {
    const { url, token } = (this.runs.at(-1) as StartRequest & { writer: Writer }).writer
    const { response } = this
    this.response = undefined
    const body = lines.map((line) => JSON.stringify(line)).join('\n')
    const answer = await fetch(`${url}/lines?from=0`, {
      method: 'POST',
      headers: { authorization: `Bearer ${token}` },
      body,
    })
    response?.end()
    if (!answer.ok) throw new Error(await answer.text())
  }

  run(request: StartRequest, response: ServerResponse): void {
    this.runs.push(request)
    this.response = response.writeHead(200, { 'content-type': 'application/x-ndjson' })
    response.on('close', () => this.response === response && (this.response = undefined)).flushHeaders()
    this.send()
  }
}

export interface ScriptedServer extends TestServer {
  /** The worker tells jobs apart by their prompt, which is random by default. */
  job(prompt?: string): ScriptedJob
  /** The flags that put another server in front of the same worker. */
  workerArgs: string[]
}

/** The real server, in front of a worker that runs scripted jobs. */
export async function startScriptedServer(options: ServerOptions = {}): Promise<ScriptedServer> {
  const jobs = new Map<unknown, ScriptedJob>()
  const worker = await serve(async (incoming, response) => {
    const request = (await json(incoming).catch(() => undefined)) as StartRequest | undefined
    const job = jobs.get(request?.messages?.[0]?.content)
    if (request && job) job.run(request, response)
    else response.writeHead(404).end()
  })
  const workerArgs = ['--upstream', worker.url, '--upstream-kind', 'worker']
  const server = await startServer({ ...options, args: [...workerArgs, ...(options.args ?? [])] })
  return {
    ...server,
    workerArgs,
    job(prompt = randomUUID()) {
      const job = new ScriptedJob(prompt)
      jobs.set(prompt, job)
      return job
    },
    async stop() {
      await server.stop()
      await worker.stop()
    },
  }
}
