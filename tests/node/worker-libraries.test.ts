// One suite for every worker library, against the real server and the real client.
import { createHash } from 'node:crypto'
import { createClient } from 'paperclip-client'
import { signToken } from 'paperclip-client/token'
import { afterAll, beforeAll, beforeEach, describe, expect, onTestFinished, test } from 'vitest'
import { startServer } from '../support'
import { startFaultyProxy } from '../support/faulty-proxy'
import { LIBRARIES, startProbe, startScriptWorker, WORKER_ENV } from '../support/workers'
import { shows } from './rig'

const SECRET = 'a secret for tests, of more than thirty-two bytes'

/** A step that writes its name, is paid for at the probe, and gives its name. */
const step = (name) => [
  'step',
  name,
  [
    ['text', `${name} `],
    ['visit', name],
    ['give', name],
  ],
]

const throwOnce = (label) => ['at first visit', label, [['throw', label]]]

/** The worker reaches the server through a proxy that a test can break. */
async function startStack(library, { args = [], env = {} } = {}) {
  const worker = await startScriptWorker(library, env)
  const proxy = await startFaultyProxy('')
  const server = await startServer({
    args: [...worker.serverArgs, '--public-url', proxy.url, ...args],
    env: { ...WORKER_ENV, PAPERCLIP_JWT_SECRET: SECRET },
  })
  proxy.api = server.url
  const headers = { authorization: `Bearer ${await signToken({ sub: 'ana' }, SECRET)}` }
  const client = createClient({ baseUrl: server.url, headers })
  const stop = () => (client.dispose(), Promise.all([worker.stop(), server.stop(), proxy.stop()]))
  return { worker, proxy, server, headers, client, stop }
}

describe.each(LIBRARIES)('a job in %s', (library) => {
  let stack, probe
  beforeAll(async () => void (stack = await startStack(library)))
  afterAll(() => stack?.stop())
  beforeEach(async () => {
    probe = await startProbe()
    stack.proxy.intercept = stack.proxy.relay = undefined
    return probe.stop
  })

  const start = (script, fields = {}, { client } = stack) =>
    client.startClip({ model: 'script', input: { probe: probe.url, script }, ...fields }, { autoRetry: false })
  const run = (...args) => start(...args).done

  async function ownStack(options) {
    const own = await startStack(library, options)
    onTestFinished(own.stop)
    return own
  }

  /** Starts a script, and has `disturb` happen while the job is at the label. */
  async function runDisturbed(script, label, disturb) {
    const release = probe.hold(label)
    const handle = start(script)
    await probe.visited(label)
    await disturb(handle)
    release()
    return handle.done
  }

  /** An answer is refused until its question has been asked. */
  async function answer(handle, question_id, value) {
    const url = `${stack.server.url}/api/v1/clip/${handle.id}/answer`
    const headers = { ...stack.headers, 'content-type': 'application/json' }
    const send = () => fetch(url, { method: 'POST', headers, body: JSON.stringify({ question_id, value }) })
    await expect.poll(async () => (await send()).status).toBe(204)
  }

  describe('the request and the output', () => {
    test('it sees its request', async () => {
      const fields = { messages: [{ role: 'user', content: 'Größe?' }], options: { depth: 2 }, meta: { title: 'Q3' } }
      const { result, clipId } = await run([['give request']], fields)
      expect(result).toEqual([{ id: clipId, model: 'script', user: 'ana', ...fields }])
    })

    test('it reads an inline file and an uploaded one, also when a download is cut', async () => {
      const contents = { 'é.txt': '\uFEFFgröße', 'large.txt': '123456789\n'.repeat(600_000), 'empty.txt': '' }
      const file_attachments = Object.entries(contents).map(
        ([name, text]) => new File([text], name, { type: 'text/plain' }),
      )
      let cuts = 0
      stack.proxy.relay = (bytes, { url, response, bytes: sent }) =>
        url.pathname.endsWith('/attachments/1') && sent > 3e6 && cuts++ === 0
          ? response.destroy()
          : response.write(bytes)

      expect((await run([['give files']], { file_attachments })).result).toEqual([
        Object.entries(contents).map(([name, text]) => ({
          name,
          type: 'text/plain',
          size: Buffer.byteLength(text),
          length: Buffer.byteLength(text),
          sha256: createHash('sha256').update(text).digest('hex'),
          start: text.replace('\uFEFF', '').slice(0, 5),
        })),
      ])
      expect(cuts).toBeGreaterThan(0)
    })

    test('every kind of output arrives in order, awaited or not', async () => {
      const state = await run([
        ['progress', 40, 'Reading'],
        ['reasoning', 'Hm'],
        ['text', 'Größe 😀\n'],
        ['pipe', ['one ', '', 'two']],
        ['item', 'table', [[1]], { id: 'rows' }],
        ['item', 'table', [[2]], { id: 'rows', append: true }],
        ['file', 'large.txt', 'text/plain', 'é', 1_000_001],
        ['file', 'empty.txt', 'text/plain', '', 0],
        ['give', { pages: 9 }],
      ])
      expect(state).toMatchObject({ status: 'completed', result: [{ pages: 9 }] })
      expect(state.chunks).toMatchObject([
        { type: 'reasoning', data: 'Hm' },
        { type: 'text', data: 'Größe 😀\none two' },
        { type: 'table', data: [[1], [2]] },
        { type: 'file', data: { name: 'large.txt', mimeType: 'text/plain' } },
        { type: 'file', data: { name: 'empty.txt', size: 0 } },
      ])
      expect((await state.chunks[3].data.blob.text()) === 'é'.repeat(1_000_001)).toBe(true)
    })

    test('awaited output holds the job up while the server is away', async () => {
      const script = [
        ['visit', 'before'],
        ['file', 'large.txt', 'text/plain', 'x', 3e6],
        ['visit', 'after'],
      ]
      const refused = []
      stack.proxy.intercept = ({ url, response }) => {
        if (!url.pathname.endsWith('/lines') || !probe.labels().includes('before') || refused.length === 3) return
        refused.push(probe.labels())
        response.writeHead(503).end()
        return true
      }
      expect((await run(script)).status).toBe('completed')
      expect(refused).toEqual([['before'], ['before'], ['before']])
    })
  })

  describe('failures', () => {
    test("a JobError reaches the user untouched, after the job's output", async () => {
      const options = { reason: 'OUT_OF_CREDITS', suggestion: 'Upgrade.', details: { left: 0 } }
      const { text, error } = await run([
        ['text', 'half'],
        ['fail', 'No credit.', options],
      ])
      expect(text).toBe('half')
      expect(error).toMatchObject({ code: 'CLIP_FAILED', message: 'No credit.', ...options })
    })

    test.for([
      ['any other exception', [['throw', 'The password is hunter2']], /hunter2/],
      ['a result that is not JSON', [['give what is not JSON']], /serializ/],
      ["the AI SDK's full stream", [['pipe', [{ type: 'text-delta', text: 'a' }]]], /takes a stream of strings/],
      ['a question inside a step', [['step', 'a', [['ask', 'sure']]]], /Ask between steps/],
    ])('%s is logged, and the user sees only that the job failed', async ([, script, logged]) => {
      expect((await run(script)).error).toMatchObject({ code: 'CLIP_FAILED', message: 'The job failed.' })
      await expect.poll(stack.worker.output).toMatch(logged)
    })

    test('a bad line fails the job, and the worker logs its cause', async () => {
      const { error } = await run([['item', 'table', 'no list', { id: 'rows', append: true }]])
      expect(error).toMatchObject({ code: 'CLIP_FAILED', message: expect.stringContaining('append') })
      await expect.poll(stack.worker.output).toMatch(/refused a request.*append/)
    })

    test('an unknown model is named', async () => {
      const { error } = await run([], { model: 'constructor' })
      expect(error.message).toBe('The worker has no model named constructor.')
    })

    test('a wrong key, method or body is refused, and so is every job while the key is unset', async () => {
      const post = (url, key, body = '{}') =>
        fetch(url, { method: 'POST', headers: { authorization: `Bearer ${key}` }, body })
      const { url } = stack.worker
      expect((await post(url, 'wrong')).status).toBe(401)
      expect((await fetch(url)).status).toBe(405)
      expect((await post(url, WORKER_ENV.PAPERCLIP_UPSTREAM_KEY, '{')).status).toBe(400)

      const keyless = await startScriptWorker(library, { PAPERCLIP_UPSTREAM_KEY: undefined })
      onTestFinished(keyless.stop)
      for (const key of ['', 'undefined', 'None']) expect((await post(keyless.url, key)).status).toBe(500)
    })
  })

  describe('the signal', () => {
    test('it tells of a cancel', async () => {
      const handle = start([['wait for stop']])
      await probe.visited('waiting')
      handle.cancel()
      await expect.poll(probe.labels).toEqual(['waiting', 'stopped: cancelled'])
    })

    test('it tells a worker that was cut off that a later run has the job', async () => {
      stack.proxy.intercept = ({ url, response }) =>
        url.pathname.endsWith('/heartbeat') && probe.labels().length < 4 && !!response.writeHead(503).end()
      const stalling = [
        'step',
        'b',
        [
          ['text', 'b '],
          ['at first visit', 'b', [['wait for stop'], ['text', 'late']]],
        ],
      ]
      expect(await run([step('a'), stalling])).toMatchObject({ status: 'completed', text: 'a b ' })
      await expect.poll(probe.labels).toEqual(['a', 'b', 'waiting', 'b', 'stopped: lost'])
    })

    test('it tells of the time limit', async () => {
      const { error } = await run([['wait for stop']], {}, await ownStack({ args: ['--job-ms', '4000'] }))
      expect(error.code).toBe('CLIP_TIMEOUT')
      await expect.poll(probe.labels).toEqual(['waiting', 'stopped: timeout'])
    })
  })

  describe('checkpoints', () => {
    const killWorker = () => stack.worker.restart()

    test('a kill of the server repeats nothing, and loses nothing', async () => {
      const state = await runDisturbed([step('a'), step('b'), step('c')], 'b', () => stack.server.restart())
      expect(state).toMatchObject({ text: 'a b c ', result: [['a'], ['b'], ['c']] })
      expect(probe.labels()).toEqual(['a', 'b', 'c'])
    })

    test("lost answers and a gateway's own answers double nothing", async () => {
      let requests = 0
      stack.proxy.intercept = ({ url, response }) => {
        if (url.pathname.endsWith('/heartbeat')) return
        const fault = requests++ % 4
        if (fault === 0) response.writeHead = () => response.destroy()
        if (fault === 1 || fault === 2) return !!response.writeHead(fault === 1 ? 404 : 200).end('A gateway')
      }
      expect(await run([step('a'), step('b')])).toMatchObject({ text: 'a b ', result: [['a'], ['b']] })
      expect(probe.labels()).toEqual(['a', 'b'])
    })

    test('a kill of the worker repeats one step, and writes all output once', async () => {
      const script = [['text', '1 '], step('a'), ['text', '2 '], step('b'), ['text', '3 '], step('c')]
      const state = await runDisturbed(script, 'c', (handle) =>
        shows(handle, { text: '1 a 2 b 3 c ' }).then(killWorker),
      )
      expect(state).toMatchObject({ text: '1 a 2 b 3 c ', result: [['a'], ['b'], ['c']] })
      expect(probe.labels()).toEqual(['a', 'b', 'c', 'c'])
    })

    test('a kill of the worker between the ends of overlapping steps doubles no output', async () => {
      const quick = ['step', 'quick', [['visit', 'quick']]]
      const releaseQuick = probe.hold('quick')
      const script = [step('a'), ['together', [step('slow')], [quick, ['visit', 'quick is over']]]]
      const state = await runDisturbed(script, 'slow', async (handle) => {
        await shows(handle, { text: 'a slow ' })
        releaseQuick()
        await probe.visited('quick is over')
        await killWorker()
      })
      expect(state).toMatchObject({ status: 'completed', text: 'a slow ' })
    })

    test('a job whose last checkpoint a deploy has removed loses none of its new output', async () => {
      const handle = start([
        ['text', '1 '],
        step('a'),
        ['at first visit', 'old code', [['ask', 'go']]],
        ['text', 'new'],
      ])
      await answer(handle, 'go', true)
      expect((await handle.done).text).toBe('1 a new')
    })

    test('a kill of the worker before any checkpoint ends the job', async () => {
      expect((await runDisturbed([step('a')], 'a', killWorker)).error.code).toBe('CLIP_INTERRUPTED')
      expect(probe.labels()).toEqual(['a'])
    })

    test('a retry goes on from the last checkpoint', async () => {
      const handle = start([step('a'), ['step', 'b', [['text', 'b '], throwOnce('b')]]])
      const failed = await handle.done
      expect(failed).toMatchObject({ status: 'error', text: 'a b ' })
      handle.retry()
      await shows(handle, { status: 'completed', text: 'a b ', result: [['a'], []] })
      expect(probe.labels()).toEqual(['a', 'b', 'b'])
    })

    // In the next cases a question makes the job run again from its top.
    async function runTwice(script) {
      const handle = start([...script, ['ask', 'again'], ['text', 'end']])
      await answer(handle, 'again', true)
      const { text, result } = await handle.done
      return { text, result: result?.slice(0, -1) }
    }

    test('steps that share a name are each run once', async () => {
      const script = ['a', 'a#2', 'a', 'a'].map((name, index) => [
        'step',
        name,
        [
          ['visit', name],
          ['give', index],
        ],
      ])
      expect((await runTwice(script)).result).toEqual([[0], [1], [2], [3]])
      expect(probe.labels()).toHaveLength(4)
    })

    test('steps may nest and overlap', async () => {
      const { text, result } = await runTwice([
        ['step', 'outer', [step('a')]],
        ['together', [step('b')], [step('c')]],
      ])
      expect(result).toEqual([[['a']], [[['b']], [['c']]]])
      expect(text).toMatch(/^a (b c|c b) end$/)
      expect(probe.labels().sort()).toEqual(['a', 'b', 'c'])
    })

    test('a step whose error the job has caught is not run again', async () => {
      const script = [['catch', [['step', 'a', [['text', 'a '], throwOnce('a')]]]], step('b')]
      expect(await runTwice(script)).toEqual({ text: 'a b end', result: ['caught a', ['b']] })
      expect(probe.labels()).toEqual(['a', 'b'])
    })

    test('a step that worked at its second try is not run again', async () => {
      const flaky = ['step', 'a', [throwOnce('a'), ['give', 'a']]]
      expect((await runTwice([['catch', [flaky]], flaky])).result).toEqual(['caught a', ['a']])
      expect(probe.labels()).toEqual(['a', 'a'])
    })

    test('with a time to pause, each run ends at a checkpoint and repeats nothing', async () => {
      const pausing = await ownStack({ env: { PAUSE_AFTER_MS: '0' } })
      expect((await run([['visit', 'top'], step('a'), step('b')], {}, pausing)).text).toBe('a b ')
      expect(probe.labels()).toEqual(['top', 'a', 'top', 'b', 'top'])
    })
  })

  describe('questions', () => {
    test('each answer reaches the job, null too, and nothing is written twice', async () => {
      const handle = start([
        ['text', '1 '],
        ['ask', 'send', { text: 'Send?' }],
        step('a'),
        ['catch', [['ask', 'more']]],
      ])
      await answer(handle, 'send', { to: 'é' })
      await answer(handle, 'more', null)
      const log = await fetch(`${stack.server.url}/api/v1/clip/stream?cursor=${handle.id}:0`, {
        headers: stack.headers,
      })
      expect(await log.text()).toContain('{"id":"send","data":{"text":"Send?"}}')
      expect(await handle.done).toMatchObject({ text: '1 a ', result: [[{ to: 'é' }], ['a'], [[null]]] })
      expect(probe.labels()).toEqual(['a'])
    })

    test('one that times out has no answer', async () => {
      expect(await run([['ask', 'send', null, 100]])).toMatchObject({ status: 'completed', result: ['no answer'] })
    })

    test('an id that is used twice fails the job', async () => {
      expect(
        (
          await run([
            ['ask', 'send', null, 100],
            ['ask', 'send'],
          ])
        ).status,
      ).toBe('error')
      await expect.poll(stack.worker.output).toContain('Give each question an id of its own')
    })
  })

  describe('a queue', () => {
    test('a ticket that is delivered twice runs once, and its job can ask', async () => {
      const handle = start([
        step('a'),
        ['text', '1 '],
        ['detach', [['text', '2 '], step('b'), ['ask', 'go'], step('c')]],
      ])
      await answer(handle, 'go', true)
      expect(await handle.done).toMatchObject({ text: 'a 1 2 b c ', result: [['b'], [true], ['c']] })
      expect(probe.labels()).toEqual(['a', 'b', 'c'])
    })
  })
})
