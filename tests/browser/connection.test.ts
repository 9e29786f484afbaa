import { describe, expect } from 'vitest'
import { startScriptedServer } from '../support/scripted-worker'
import { eventually, rig, untilStored } from './rig'

const test = rig()

describe.for(['fetch', 'eventsource'])('over %s', (transport) => {
  test('a clip whose last frame comes with the end of its connection opens cleanly', async ({ open, job }) => {
    const first = await open({ transport })
    const clipId = await first.start(job.finish('whole').request)
    await first.shows({ status: 'completed' })
    await (await open({ transport, hook: { clipId } })).shows({ status: 'completed', text: 'whole' })
  })

  test('a job shows as it runs, survives drops, and leaves no connection', async ({ open, job, proxy }) => {
    const tab = await open({ transport })
    await tab.start(job.send({ progress: 40, message: 'Reading' }, { reasoning: 'Hm.' }, 'Süß 🙂').request)
    await tab.shows({ status: 'streaming', progress: 40, message: 'Reading', text: 'Süß 🙂', connection: 'live' })
    proxy.goDown()
    job.send(' und', { type: 'table', data: [[1]] })
    await tab.shows({ status: 'streaming', text: 'Süß 🙂', connection: 'reconnecting', error: null })
    proxy.comeBack()
    job.send({ file: 'aGk=', name: 'a.txt', mime_type: 'text/plain' }, { done: true, result: { pages: 9 } })

    const items = ['reasoning', 'text', 'table', 'file']
    await tab.shows({ status: 'completed', progress: 100, result: { pages: 9 }, items, connection: 'idle' })
    expect(await tab.page.textContent('output')).toBe('Süß 🙂 und')
    expect(await tab.run(() => app.state.chunks[3].data.blob.text())).toBe('hi')
    expect(job.runs).toHaveLength(1)
    await eventually(() => expect(proxy.underWay()).toEqual([]))
  })

  test('hiding and showing the tab gives one job, and its text once', async ({ open, job }) => {
    const tab = await open({ transport })
    await tab.begin(job, 'a')
    for (const [visibility, piece, text] of [
      ['hidden', 'b', 'ab'],
      ['visible', 'c', 'abc'],
      ['hidden', 'd', 'abcd'],
    ]) {
      await tab.setVisibility(visibility)
      job.send(piece)
      await tab.shows({ text })
    }
    job.finish()
    await tab.shows({ status: 'completed', text: 'abcd' })
    expect(job.runs).toHaveLength(1)
  })

  test('a start whose answer is lost gives one job, and its text once', async ({ open, job, proxy }) => {
    proxy.relay = (bytes, exchange) =>
      exchange === proxy.to('start')[0] ? exchange.response.destroy() : exchange.response.write(bytes)
    const tab = await open({ transport })
    await tab.start(job.finish('once').request)
    await tab.shows({ status: 'completed', text: 'once' })
    expect(proxy.to('start')).toHaveLength(2)
    expect(job.runs).toHaveLength(1)
  })

  test('a replay that overlaps shows its text once', async ({ open, job, proxy }) => {
    const tab = await open({ transport })
    await tab.begin(job, 'one ')
    proxy.intercept = ({ url }) =>
      void (url.search = url.search.replace(/(cursor=[\w-]+):\d+/, '$1:0').replace('merge=true&', ''))
    proxy.cut()
    job.finish('two')
    await tab.shows({ status: 'completed', text: 'one two' })
    expect(await tab.run(() => __PAPERCLIP_DEVTOOLS__.clip.duplicates)).toBeGreaterThan(0)
  })

  test('after two drops, one inside an event, the cursor is the last whole event', async ({ open, job, proxy }) => {
    const tab = await open({ transport })
    const clipId = await tab.begin(job, 'one ')
    const seq = await tab.run(() => __PAPERCLIP_DEVTOOLS__.seq)
    const before = proxy.cursors(clipId).length
    proxy.relay = (bytes, { response }) => {
      const end = bytes.indexOf('"timestamp"')
      if (end < 0) return response.write(bytes)
      proxy.relay = undefined
      response.end(bytes.subarray(0, end))
    }
    proxy.cut()
    await eventually(() => expect(proxy.cursors(clipId)).toHaveLength(before + 1))
    job.send('two')
    await tab.shows({ text: 'one two' })
    expect(proxy.cursors(clipId).slice(before)).toEqual([seq, seq])
  })

  test('offline for hours, it resumes as soon as the network is back', async ({ open, job, context, proxy }) => {
    await context.clock.install()
    const tab = await open({ transport })
    await tab.begin(job, 'before ')
    await context.setOffline(true)
    proxy.cut()
    job.finish('after')
    for (let step = 0; step < 12; step++) await context.clock.fastForward('30:00')
    await tab.shows({ status: 'streaming', connection: 'offline', stale: true, error: null })

    // From here on no backoff can end, so only the `online` event can bring a request.
    await context.clock.pauseAt((await tab.run(() => Date.now())) + 600_000)
    const asked = proxy.to('stream').length
    await context.setOffline(false)
    await eventually(() => expect(proxy.to('stream').length).toBeGreaterThan(asked))
    await context.clock.resume()
    await tab.shows({ status: 'completed', text: 'before after', stale: false })
  })

  test('a clip that the server does not know is CLIP_NOT_FOUND', async ({ open }) => {
    const tab = await open({ transport, hook: { clipId: 'clp_unknown' } })
    await tab.shows({ status: 'error', error: { code: 'CLIP_NOT_FOUND' }, connection: 'idle' })
  })
})

test('a cancel after a reload closes the upstream and keeps the partial text', async ({ open, job }) => {
  const tab = await open({ scope: 'ann' })
  await untilStored(tab, await tab.begin(job, 'partial'))
  await tab.reload()
  await tab.shows({ text: 'partial' })
  await tab.run(() => app.cancel())
  await eventually(() => expect(job.isRunning).toBe(false))
  await tab.shows({ status: 'cancelled', text: 'partial', error: null })
  await tab.reload()
  await tab.shows({ status: 'cancelled', text: 'partial', error: null })
})

test('a cancel from another tab closes the upstream and keeps the partial text', async ({ open, job }) => {
  const tab = await open()
  const other = await open({ hook: { clipId: await tab.begin(job, 'partial') } })
  await other.shows({ text: 'partial', request: job.request })
  await other.run(() => app.cancel())
  await eventually(() => expect(job.isRunning).toBe(false))
  for (const each of [tab, other]) await each.shows({ status: 'cancelled', text: 'partial', error: null })
})

describe('when the server has lost the log behind a cached cursor', () => {
  async function loseLog({ open, job, proxy, onTestFinished }) {
    const fresh = await startScriptedServer()
    onTestFinished(fresh.stop)
    const tab = await open({ scope: 'ann' })
    const clipId = await tab.begin(job, 'old history')
    await untilStored(tab, clipId)
    proxy.goDown()
    proxy.api = fresh.url
    await tab.reload()
    await tab.shows({ text: 'old history' })
    return { tab, clipId, fresh }
  }

  test('the clip is gone, and what was received stays', async ({ open, job, proxy, onTestFinished }) => {
    const { tab } = await loseLog({ open, job, proxy, onTestFinished })
    proxy.comeBack()
    await tab.shows({ status: 'error', error: { code: 'CLIP_NOT_FOUND' }, text: 'old history', canRetry: true })
  })

  test('a new log under that id replaces the old one whole', async ({ open, job, proxy, onTestFinished }) => {
    const { tab, clipId, fresh } = await loseLog({ open, job, proxy, onTestFinished })
    const body = JSON.stringify({ ...fresh.job().finish('a', ' new', ' longer', ' history').request, clip_id: clipId })
    const headers = { 'content-type': 'application/json' }
    await (await fetch(`${fresh.url}/api/v1/clip/start`, { method: 'POST', headers, body })).text()
    proxy.comeBack()
    await tab.shows({ status: 'completed', text: 'a new longer history' })
    await tab.hasCached({ clipId, status: 'completed' })
    proxy.goDown()
    await tab.reload()
    await tab.shows({ status: 'completed', text: 'a new longer history' })
  })
})

test('disconnect() holds the network off until reconnect()', async ({ open, job, proxy }) => {
  const tab = await open()
  await tab.begin(job, 'a')
  await tab.run(() => app.client.disconnect())
  await eventually(() => expect(proxy.underWay()).toEqual([]))
  job.finish('b')
  await tab.shows({ connection: 'offline', text: 'a' })
  await tab.run(() => app.client.reconnect())
  await tab.shows({ status: 'completed', text: 'ab' })
})

test("a plain EventSource reads /stream, resumes after a drop, and stops at the clip's end", async ({
  open,
  job,
  proxy,
}) => {
  const tab = await open()
  const clipId = await tab.begin(job, 'one ')
  await tab.run((clipId) => {
    app.unmount()
    window.received = []
    window.source = new EventSource(`/api/v1/clip/stream?cursor=${clipId}:0`)
    source.onmessage = ({ data }) => received.push(JSON.parse(data))
  }, clipId)
  await tab.page.waitForFunction(() => received.some(({ chunk }) => chunk))
  proxy.cut()
  job.finish('two')
  await tab.page.waitForFunction(() => source.readyState === EventSource.CLOSED)
  const frames = await tab.run(() => received)
  expect(frames.map(({ seq }) => seq)).toEqual(frames.map((_, place) => place + 1))
  expect(frames.map(({ chunk = '' }) => atob(chunk)).join('')).toBe('one two')
  expect(frames.at(-1).type).toBe('completed')
})

test('a server on another origin takes an upload, a cancel and a delete', async ({ open, proxy, onTestFinished }) => {
  const server = await startScriptedServer({ args: ['--allow-origin', proxy.url] })
  onTestFinished(server.stop)
  const tab = await open({ baseUrl: server.url, credentials: 'include', headers: { authorization: 'Bearer x' } })
  const job = server.job().send('a')
  await tab.run(
    (request) => void app.startClip({ ...request, file_attachments: [new File([new Uint8Array(2e6)], 'big')] }),
    job.request,
  )
  const { clipId } = await tab.shows({ text: 'a' })
  await tab.run(() => app.cancel())
  await eventually(() => expect(job.isRunning).toBe(false))
  await tab.run((id) => app.client.remove(id, { server: true }), clipId)
  const other = await open({ baseUrl: server.url, transport: 'eventsource', hook: { clipId } })
  await other.shows({ error: { code: 'CLIP_NOT_FOUND' } })
})
