// What only the real binary shows of its upstream: its environment, its log and its memory.
import { readFileSync } from 'node:fs'
import { text } from 'node:stream/consumers'
import { describe, expect, onTestFinished, test } from 'vitest'
import { serve } from '../support/http'
import { eventsOf, take } from '../support/protocol'
import { startServer } from '../support/server'

const MB = 1_000_000
const request = { model: 'any', messages: [{ role: 'user', content: 'Hello' }] }

async function backend(status, body) {
  const server = await serve(async (incoming, response) => {
    server.requests.push(await text(incoming))
    response.writeHead(status).end(body)
  })
  onTestFinished(() => server.stop())
  return Object.assign(server, { requests: [] })
}

async function paperclip(options) {
  const server = await startServer(options)
  onTestFinished(() => server.stop())
  return server
}

const inFrontOf = (url, kind, env) => paperclip({ args: ['--upstream', url, '--upstream-kind', kind], env })

/** Runs a job, and returns its last frame. */
async function run(server, fields) {
  const init = { method: 'POST', headers: { 'content-type': 'application/json' } }
  const response = await fetch(`${server.url}/api/v1/clip/start`, {
    ...init,
    body: JSON.stringify({ ...request, ...fields }),
  })
  return (await take(eventsOf(response))).at(-1).data
}

describe('the environment', () => {
  test('HTTP_PROXY is used, but not for a backend on loopback', async () => {
    const [proxy, worker] = [await backend(200, '{"done": true}'), await backend(200, '{"done": true}')]
    const env = { HTTP_PROXY: proxy.url, http_proxy: proxy.url, NO_PROXY: '', no_proxy: '' }
    for (const host of ['127.0.0.1', 'localhost']) {
      expect((await run(await inFrontOf(`http://${host}:${worker.port}`, 'worker', env))).type).toBe('completed')
    }
    expect([proxy.requests.length, worker.requests.length]).toEqual([0, 2])
    // The proxy answers in its place, so this name is never looked up.
    await run(await inFrontOf('http://worker.invalid', 'worker', env))
    expect(proxy.requests).toHaveLength(1)
  })

  test.runIf(process.platform === 'linux')('only an https backend needs CA certificates', async () => {
    const env = { SSL_CERT_FILE: '/dev/null', SSL_CERT_DIR: '' }
    const worker = await backend(200, '{"done": true}')
    expect((await run(await inFrontOf(worker.url, 'worker', env))).type).toBe('completed')
    await expect(inFrontOf(`https://127.0.0.1:${worker.port}`, 'worker', env)).rejects.toThrow('ca-certificates')
  })
})

test("the log has the provider's words and the operator's advice, and the user gets neither", async () => {
  const key = 'sk-a-long-test-key'
  const model = await backend(401, JSON.stringify({ error: { message: `No key ${key} in org-acme` } }))
  const server = await inFrontOf(model.url, 'openai', { PAPERCLIP_UPSTREAM_KEY: key })
  expect(JSON.stringify(await run(server))).not.toMatch(/org-acme|PAPERCLIP|upstream|sk-/)
  await expect.poll(() => server.output()).toMatch(/No key \[key\] in org-acme.*PAPERCLIP_UPSTREAM_KEY/)
  expect(server.output()).not.toContain(key)
})

// A debug build reads this much JSON slowly.
describe.runIf(process.platform === 'linux')('memory', { timeout: 300_000 }, () => {
  const peakBytes = (server) =>
    1024 * Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${server.pid()}/status`, 'utf8'))[1])

  /** Runs a job, and returns its last frame and how far it raised the server's peak memory. */
  async function measure(server, fields) {
    const before = peakBytes(server)
    const last = await run(server, fields)
    return { last, grown: peakBytes(server) - before }
  }

  const smallObjects = `[${'{"a":1},'.repeat((15 * MB) / 8)}1]`
  const claude = `{"type":"content_block_start","content_block":{"type":"web_tool_result","content":${smallObjects}}}`
  test.for([
    ['worker', `{"type":"table","data":${smallObjects}}\n{"done":true}\n`],
    [
      'anthropic',
      `data: ${claude}\n\ndata: {"type":"message_delta","delta":{"stop_reason":"end_turn"}}\n\ndata: {"type":"message_stop"}\n\n`,
    ],
  ])('15 MB of small objects from the %s kind take at most four times that', async ([kind, answer]) => {
    const { last, grown } = await measure(await inFrontOf((await backend(200, answer)).url, kind))
    expect(last.type).toBe('completed')
    expect(grown).toBeLessThan(4 * 15 * MB)
  })

  test.for(['worker', 'openai'])('options of small objects reach the %s kind as text', async (kind) => {
    const tools = Array(490_000).fill({ a: 1 })
    const upstream = await backend(400, '')
    const server = await inFrontOf(upstream.url, kind)
    await run(server)
    const { grown } = await measure(server, { options: { tools } })
    expect(upstream.requests[1]).toContain(JSON.stringify(tools))
    // Two of these copies are the stored request, on its way and in SQLite's cache. A tree would take fifty.
    expect(grown).toBeLessThan(6 * 4 * MB)
  })

  const distinct = (letters, bytes) =>
    Array.from({ length: bytes / (letters + 1) }, (_, index) => index.toString(36).padStart(letters, 'w')).join(' ')
  test.for([
    ['short sentences', () => 'A! '.repeat((16 * MB) / 3), 'completed'],
    ['long distinct words', () => distinct(15, 16 * MB), 'completed'],
    ['short distinct words', () => distinct(5, 48 * MB), 'CLIP_OOM'],
  ])('the analyzer takes at most eight times its input of %s', async ([, makeText, outcome]) => {
    const [server, content] = [await paperclip(), Buffer.from(makeText())]
    await run(server, { model: 'analyzer' })
    const parts = Math.ceil(content.length / (4 * MB))
    for (let part = 0; part < parts; part++) {
      const body = content.subarray(part * 4 * MB, (part + 1) * 4 * MB)
      await fetch(`${server.url}/api/v1/clip/files/text/${part}`, { method: 'PUT', body })
    }
    const file = { name: 'a.txt', mime_type: 'text/plain', file_id: 'text', parts, size: content.length }
    const { last, grown } = await measure(server, { model: 'analyzer', file_attachments: [file] })
    expect(last.error?.code ?? last.type).toBe(outcome)
    expect(grown).toBeLessThan(8 * content.length)
  })
})
