import { expect } from 'vitest'
import { base64, events } from '../support/frames'
import { eventually, rig } from './rig'

const test = rig()

/** Keeps the page's own provider from loading the module. */
const dormant = { scope: null }

test('ten clients in one tick share one instance, and a failed first load is tried again', async ({ open, job }) => {
  const tab = await open(dormant)
  const texts = await tab.run((request) => {
    const { instantiate } = WebAssembly
    window.instantiations = 0
    WebAssembly.instantiate = (...values) =>
      ++window.instantiations === 1 ? Promise.reject(new RangeError('Out of memory')) : instantiate(...values)
    const read = async () => (await app.createClient().startClip({ ...request, clip_id: 'clp_ten' }).done).text
    return Promise.all(Array.from({ length: 10 }, read))
  }, job.finish('shared').request)
  expect(texts).toEqual(Array(10).fill('shared'))
  expect(await tab.run(() => instantiations)).toBe(2)
})

test("when the module's download fails, the clip says so, and retry() loads it", async ({ open, job, context }) => {
  await context.route(/inline/, (route) => route.abort())
  const tab = await open()
  await tab.start(job.finish('loaded').request)
  await tab.shows({ status: 'error', error: { code: 'CLIP_INTERRUPTED' }, canRetry: true })
  await context.unrouteAll()
  await tab.run(() => app.retry())
  await tab.shows({ status: 'completed', text: 'loaded' })
  expect(job.runs).toHaveLength(1)
})

test.for([
  ['cancel', 'cancelled'],
  ['dispose', 'streaming'],
  ['clear', 'idle'],
  ['throw', 'completed'],
])(
  'a listener may %s: the others run, and the module stays sound',
  async ([act, status], { open, job, server, problems }) => {
    const tab = await open(dormant)
    job.send('a')
    const heard = await tab.run(
      ([act, request]) => {
        window.client = app.createClient({ scope: 'ann' })
        window.handle = client.startClip(request)
        const stop = handle.subscribe(() => {
          if (!handle.getSnapshot().text) return
          stop()
          window.hasActed = true
          if (act === 'throw') throw new Error('From a listener')
          void (act === 'cancel' ? handle.cancel() : client[act]())
        })
        return new Promise((resolve) => handle.subscribe(() => window.hasActed && resolve(true)))
      },
      [act, job.request],
    )
    expect(heard).toBe(true)
    job.finish()
    expect(await tab.run(async () => (await handle.done).status)).toBe(status)
    const next = server.job().finish('next').request
    expect(await tab.run(async (request) => (await client.startClip(request).done).text, next)).toBe('next')
    expect(problems.take()).toEqual(act === 'throw' ? [expect.stringContaining('From a listener')] : [])
  },
)

test.for([
  ["a CSP without 'wasm-unsafe-eval'", { 'content-security-policy': "script-src 'self'" }, /wasm-unsafe-eval/],
  ['no WebAssembly', undefined, /WebAssembly turned on/],
])(
  '%s is CLIP_UNSUPPORTED with the remedy, and no job is paid for',
  async ([_, headers, remedy], { open, job, context, proxy, problems }) => {
    if (headers)
      await context.route(/config/, async (route) =>
        route.fulfill({ response: await route.fetch(), headers: { ...headers, 'content-type': 'text/html' } }),
      )
    else await context.addInitScript(() => delete window.WebAssembly)
    const error = { code: 'CLIP_UNSUPPORTED', suggestion: expect.stringMatching(remedy) }
    const restored = await open({ scope: 'ann', history: true })
    await restored.shows({ status: 'error', error, restoring: false })
    const tab = await open()
    await tab.start(job.request)
    await tab.shows({ status: 'error', error, connection: 'idle' })
    await eventually(async () => expect(await tab.run(() => app.calls)).toEqual(['CLIP_UNSUPPORTED']))
    expect(proxy.exchanges).toEqual([])
    expect(problems.take().filter((problem) => !/Content Security Policy/.test(problem))).toEqual([])
  },
)

test('delivered bytes do not change when memory grows', async ({ open, job, server }) => {
  const tab = await open()
  const bytes = crypto.getRandomValues(new Uint8Array(60_000))
  await tab.start(job.finish({ file: base64(bytes), name: 'a', mime_type: 'a/b' }, 'größer').request)
  await tab.shows({ status: 'completed' })
  const big = server.job().finish({ type: 'table', data: 'x'.repeat(5e6) }).request
  const growth = await tab.run(async (request) => {
    const { wasmBytes } = await app.client.inspect()
    await app.client.startClip(request).done
    return (await app.client.inspect()).wasmBytes - wasmBytes
  }, big)
  expect(growth).toBeGreaterThan(0)
  expect(await tab.run(async () => [...(await app.state.chunks[0].data.blob.bytes())])).toEqual([...bytes])
  await tab.shows({ text: 'größer' })
})

test('streaming and releasing 100 MB ten times takes a few megabytes of wasm memory', async ({ open }) => {
  const tab = await open(dormant)
  // The answer is made in the page, since a gigabyte through sockets would only test those.
  const frame = events({ seq: 'SEQ', type: 'streaming', chunk: base64('x'.repeat(50_000)) }).split('"SEQ"')
  const rounds = await tab.run(async ([before, after]) => {
    const encode = (text) => new TextEncoder().encode(text)
    const rest = encode(after)
    const answer = (seq = 0) =>
      new ReadableStream({
        pull(stream) {
          if (++seq > 2000)
            return (stream.enqueue(encode(`data: {"seq":${seq},"type":"completed"}\n\n`)), stream.close())
          stream.enqueue(encode(before + seq))
          stream.enqueue(rest)
        },
      })
    const client = app.createClient({
      fetch: async (url) => (url.includes('/start') ? new Response(answer()) : new Response('', { status: 404 })),
    })
    const rounds = []
    while (rounds.length < 10) {
      const { clipId, text } = await client.startClip({ model: 'm', messages: [] }).done
      await client.remove(clipId)
      rounds.push({ length: text.length, wasmBytes: (await client.inspect()).wasmBytes })
    }
    return rounds
  }, frame)
  expect(rounds.map(({ length }) => length)).toEqual(Array(10).fill(100e6))
  // How the reads fall into batches decides the exact size, and wasm memory never shrinks.
  expect(rounds.at(-1).wasmBytes).toBeLessThan(12e6)
})

test('a clip that nothing refers to any more is let go of', async ({ open, job, context }) => {
  const tab = await open()
  await tab.start(job.finish('text').request)
  await tab.shows({ status: 'completed' })
  await tab.run(() => app.reset())
  const session = await context.newCDPSession(tab.page)
  await expect
    .poll(async () => {
      await tab.configure({})
      await session.send('HeapProfiler.collectGarbage')
      return (await tab.run(() => app.client.inspect())).streams
    })
    .toEqual([])
})

test.for(['succeeds', 'fails'])(
  'a client that is disposed while its module loads stays so when that %s',
  async (outcome, { open, context, proxy }) => {
    if (outcome === 'fails') await context.addInitScript(() => delete window.WebAssembly)
    const tab = await open(dormant)
    const settled = await tab.run(async () => {
      const client = app.createClient({ scope: 'ann' })
      const asked = [client.clear(), client.clips()]
      client.dispose()
      const results = await Promise.allSettled(asked)
      return results.map(({ status }) => status)
    })
    expect(settled).toEqual(['fulfilled', outcome === 'fails' ? 'rejected' : 'fulfilled'])
    expect(await tab.run(() => window.__PAPERCLIP_DEVTOOLS__.clients.size)).toBe(0)
    expect(proxy.exchanges).toEqual([])
  },
)
