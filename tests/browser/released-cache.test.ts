// `samples/cache-v1.json` is a dump of what the first release wrote in Chromium. Users have such caches, so the sample
// is never edited: every later release must open it whole.
import { describe, expect } from 'vitest'
import { startScriptedServer } from '../support/scripted-worker'
import { eventually, rig } from './rig'
import { signIn, tokenOf, withLogins } from './rig/logins'
import { loadSample, readSample } from './rig/sample-cache'

const sample = readSample('cache-v1')
const PART_BYTES = 500_000
const ann = { scope: 'ann', history: true, hook: { key: 'report' } }
const requestOf = (name) => ({ model: 'scripted', messages: [{ role: 'user', content: name }], clip_id: `clp_${name}` })

const test = rig({ mode: 'production' }).extend({
  /** Opens a tab on the sample, with the server out of reach. */
  openSample: async ({ open, proxy }, provide) => {
    proxy.goDown()
    await loadSample(await open({ scope: null }), sample, 'ann')
    await provide((more) => open({ ...ann, ...more }))
  },
})

describe('with no server', () => {
  test('a key leads to its finished clip, with all of its content', async ({ openSample }) => {
    const tab = await openSample()
    await tab.shows({
      clipId: 'clp_finished',
      status: 'completed',
      progress: 100,
      message: 'Reading',
      meta: { title: 'Q3' },
      result: { pages: 9 },
      request: requestOf('finished'),
      cacheStatus: 'ready',
    })
    const table = [
      ['otter', 3],
      ['eel', 2],
    ]
    expect(await tab.run(() => JSON.parse(JSON.stringify(app.state.chunks)))).toMatchObject([
      { type: 'reasoning', data: 'Hm.' },
      { type: 'text', data: 'Süß 🙂 ' },
      { type: 'table', data: table },
      { type: 'text', data: 'long '.repeat(3400) },
      { type: 'file', data: { name: 'out.bin', mimeType: 'application/octet-stream', size: 4 } },
    ])
    expect(await tab.run(async () => [...(await app.state.chunks[4].data.blob.bytes())])).toEqual([0, 255, 16, 128])
    expect(await tab.run(() => app.calls)).toEqual([])
  })

  test('every clip is listed, and shows as it was left', async ({ openSample }) => {
    const clips = [
      ['unsent', { status: 'starting', text: '' }],
      ['uploading', { status: 'starting', text: '' }],
      ['cancelled', { status: 'cancelled', text: 'Partial' }],
      ['failed', { status: 'error', text: 'First try', error: { code: 'CLIP_FAILED' }, canRetry: true }],
      ['unfinished', { status: 'streaming', text: 'So far', progress: 30 }],
      ['pinned', { status: 'completed', text: 'Pinned text' }],
      ['finished', { status: 'completed', progress: 100 }],
    ]
    const tab = await openSample()
    await tab.shows({
      clips: clips.map(([name, { status }]) => ({ status, request: requestOf(name), pinned: name === 'pinned' })),
    })
    for (const [name, state] of clips) {
      await tab.configure({ hook: { clipId: `clp_${name}` } })
      await tab.shows({ ...state, clipId: `clp_${name}`, request: requestOf(name) })
    }
  })

  test('its pin and its outbox hold against eviction', async ({ openSample }) => {
    const tab = await openSample({ hook: { key: 'other' }, cache: { maxBytes: 1 } })
    const listed = async () => (await tab.cachedClips()).map(({ clipId }) => clipId)
    await eventually(async () => expect(await listed()).not.toContain('clp_finished'))
    expect(await listed()).toEqual(
      expect.arrayContaining(['clp_pinned', 'clp_unsent', 'clp_uploading', 'clp_cancelled']),
    )
  })

  test('its session and its channel show', async ({ openSample }) => {
    const tab = await openSample()
    await tab.run(() => {
      window.sources = [app.client.session('pc-sample'), app.client.channel('sample')]
      for (const source of sources) source.subscribe(() => {})
    })
    await eventually(async () =>
      expect(await tab.run(() => sources.map((source) => source.getSnapshot()))).toMatchObject([
        { data: { summary: 'Costs fell.' }, trace: [{ service: 'summariser' }], envelopes: [{ seq: 1 }] },
        { agents: { 'ocr-01': { state: 'ready' } } },
      ]),
    )
  })
})

/** Gives a new server what the sample's own had been sent: two running jobs, and two parts of the large file. */
async function prepare(server) {
  const headers = { authorization: `Bearer ${await tokenOf('ann')}`, accept: 'application/json' }
  const send = async (method, path, body, type) => {
    const init = { method, body, headers: { ...headers, 'content-type': type } }
    expect((await fetch(`${server.url}/api/v1/clip/${path}`, init)).ok).toBe(true)
  }
  const names = ['unsent', 'uploading', 'cancelled', 'failed', 'unfinished']
  const jobs = Object.fromEntries(names.map((name) => [name, server.job(name)]))
  for (const name of ['cancelled', 'unfinished']) {
    await send('POST', 'start', JSON.stringify(requestOf(name)), 'application/json')
    await eventually(() => expect(jobs[name].isRunning).toBe(true))
  }
  const [{ file_id }] = sample.stores.entries['b/clp_uploading/'].file_attachments
  for (const part of [0, 1]) {
    await send('PUT', `files/${file_id}/${part}`, '0123456789'.repeat(PART_BYTES / 10), 'application/octet-stream')
  }
  return jobs
}

test.for([
  ['no logins', {}],
  ['logins', withLogins],
])(
  'on a server with %s, its outbox goes out once and its clips go on',
  async ([_, options], { openSample, context, proxy, onTestFinished }) => {
    const server = await startScriptedServer({ ...options, args: ['--part-bytes', `${PART_BYTES}`] })
    onTestFinished(server.stop)
    const { unsent, uploading, cancelled, failed, unfinished } = await prepare(server)
    await signIn(context, 'ann')
    proxy.api = server.url
    proxy.comeBack()
    unsent.finish('Sent')
    uploading.finish('Uploaded')
    const tab = await openSample()

    await eventually(() => expect([unsent.runs.length, uploading.runs.length]).toEqual([1, 1]))
    await eventually(() => expect(cancelled.isRunning).toBe(false))
    expect(unsent.runs[0].file_attachments).toMatchObject([{ name: 'small.txt', data: btoa('attached') }])
    const received = await (await fetch(uploading.runs[0].file_attachments[0].url)).text()
    expect(received === '0123456789'.repeat(170_000)).toBe(true)

    unfinished.finish('So far, and on')
    for (const [name, text] of Object.entries({
      unsent: 'Sent',
      uploading: 'Uploaded',
      unfinished: 'So far, and on',
    })) {
      await tab.configure({ hook: { clipId: `clp_${name}` } })
      await tab.shows({ clipId: `clp_${name}`, status: 'completed', text })
      await tab.hasCached({ clipId: `clp_${name}`, status: 'completed' })
    }
    await tab.configure({ hook: { clipId: 'clp_failed' } })
    await tab.shows({ clipId: 'clp_failed', canRetry: true })
    failed.finish('Second try')
    await tab.run(() => app.retry())
    await tab.shows({ status: 'completed', text: 'Second try' })
    expect(failed.runs).toMatchObject([{ file_attachments: [{ name: 'retry.txt', data: btoa('for the retry') }] }])

    const partsSent = proxy.to('files').map(({ url }) => url.pathname.split('/').at(-1))
    expect(partsSent.sort()).toEqual(['2', '3'])
    expect(proxy.to('cancel')).toHaveLength(1)
    for (const job of [unsent, uploading, cancelled, unfinished]) expect(job.runs).toHaveLength(1)
    await tab.hasCached({ clipId: 'clp_pinned', status: 'completed', pinned: true })
  },
)
