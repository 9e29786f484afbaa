import { randomUUID } from 'node:crypto'
import { createClient, newPaperclipId } from 'paperclip-client'
import { describe, expect } from 'vitest'
import { eventually, rig, untilStored } from './rig'

const renders = (tab, id, text) => eventually(async () => expect(await tab.page.textContent(`#${id}`)).toBe(text))
const hasCalls = (tab, calls) => eventually(async () => expect(await tab.run(() => app.calls)).toEqual(calls))

const testOf = (page) =>
  rig({ page }).extend({
    /** Another process, which talks to the page through the server. */
    remote: async ({ server }, provide) => {
      const client = createClient({ baseUrl: server.url })
      await provide(client)
      client.dispose()
    },
  })

const vueTest = testOf('vue')

describe.for([
  ['Vue', vueTest],
  ['Svelte', testOf('svelte')],
])('%s', ([_, test]) => {
  test('a job streams, and a reload returns to it by its key', async ({ open, job }) => {
    const tab = await open({ key: 'report' })
    const clipId = await tab.begin(job, 'one')
    await renders(tab, 'clip', 'streaming one')
    await untilStored(tab, clipId)
    await tab.reload()
    await renders(tab, 'clip', 'streaming one')
    job.finish(' two')
    await renders(tab, 'clip', 'completed one two')
    await hasCalls(tab, ['first: one two'])
    expect(job.runs).toHaveLength(1)
  })

  test('cancel stops the job and keeps its text, and reset lets go of it', async ({ open, job }) => {
    const tab = await open()
    await tab.begin(job, 'partial')
    await tab.run(() => app.cancel())
    await renders(tab, 'clip', 'cancelled partial')
    await eventually(() => expect(job.isRunning).toBe(false))
    await tab.run(() => app.reset())
    await renders(tab, 'clip', 'idle ')
  })

  test('a new callback takes over in mid-job, and the job stays', async ({ open, job }) => {
    const tab = await open()
    await tab.begin(job, 'one')
    await tab.configure({ label: 'second' })
    job.finish(' two')
    await hasCalls(tab, ['second: one two'])
  })

  test('a change of key or of clipId shows that clip', async ({ open, job }) => {
    const tab = await open({ key: 'a' })
    const clipId = await tab.begin(job, 'one')
    await tab.configure({ key: 'b' })
    await renders(tab, 'clip', 'idle ')
    await tab.configure({ key: 'a' })
    await renders(tab, 'clip', 'streaming one')
    await tab.configure({ key: 'b' })
    await renders(tab, 'clip', 'idle ')
    await tab.configure({ clipId })
    await renders(tab, 'clip', 'streaming one')
    job.finish(' two')
    await hasCalls(tab, ['first: one two'])
  })

  test("the server's list follows a job from elsewhere, and a change of options", async ({ open, job, remote }) => {
    const tag = randomUUID()
    const tab = await open({ from: 'server', tag })
    await renders(tab, 'list', ' live')
    remote.startClip({ ...job.send('one').request, tags: [tag] })
    await renders(tab, 'list', 'streaming live')
    job.finish()
    await renders(tab, 'list', 'completed live')
    await tab.configure({ tag: 'unused' })
    await renders(tab, 'list', ' live')
  })

  test('an exchange between agents shows as states and events', async ({ open, remote }) => {
    const channel = randomUUID()
    const tab = await open({ channel })
    await renders(tab, 'agent', 'idle live')
    const ocr = remote.channel(channel).bind('ocr')
    let finishWork
    const work = new Promise((resolve) => (finishWork = resolve))
    ocr.on('file_changed', async ({ page }) => {
      await work
      await ocr.emit('page_read', { page })
    })
    await renders(tab, 'agent', 'ready live')

    const watcher = remote.channel(channel).bind('watcher')
    await watcher.emit('page_read', { page: 'from another agent' })
    const sent = watcher.send('ocr', 'file_changed', { page: 1 })
    await renders(tab, 'agent', 'processing live')
    finishWork()
    await sent
    await renders(tab, 'agent', 'done live')
    await hasCalls(tab, [{ page: 1 }])

    await tab.configure({ agent: 'watcher' })
    await renders(tab, 'agent', 'ready live')
  })

  test("another agent's change causes no update", async ({ open, remote }) => {
    const channel = randomUUID()
    const tab = await open({ channel })
    await renders(tab, 'agent', 'idle live')
    const before = await tab.run(() => app.agentUpdates)
    remote.channel(channel).bind('other')
    await tab.page.waitForFunction((name) => app.client.channel(name).getSnapshot().agents.other, channel)
    expect(await tab.run(() => app.agentUpdates)).toBe(before)
  })

  test('a session shows its latest result, and an empty id nothing', async ({ open, remote }) => {
    const session = newPaperclipId()
    const tab = await open()
    await renders(tab, 'session', 'null idle')
    await tab.configure({ session })
    for (const data of ['draft', 'final']) {
      await remote.publish(session, { type: 'claude_response', data })
      await renders(tab, 'session', `${data} live`)
    }
    await tab.configure({ session: null })
    await renders(tab, 'session', 'null idle')
  })

  test('unmounting ends the callbacks and the reading, but not the job', async ({ open, job, remote }) => {
    const [channel, session] = [randomUUID(), newPaperclipId()]
    const tab = await open({ channel, session })
    const clipId = await tab.begin(job, 'one')
    await renders(tab, 'agent', 'idle live')
    await renders(tab, 'session', 'null live')
    await tab.run(() => app.unmount())
    await tab.page.waitForFunction(
      ([channel, session]) =>
        [app.client.channel(channel), app.client.session(session)].every(
          (source) => source.getSnapshot().connection === 'idle',
        ),
      [channel, session],
    )
    job.finish(' two')
    expect(await remote.clip(clipId).done).toMatchObject({ status: 'completed' })
    expect(await tab.run(async (id) => (await app.client.clip(id).done).text, clipId)).toBe('one two')
    await hasCalls(tab, [])
  })
})

vueTest("Vue: a new client takes the old one's clip from the screen", async ({ open, job }) => {
  const tab = await open({ key: 'report' })
  await tab.begin(job, 'private')
  await tab.run(() => app.signIn('bob'))
  await tab.shows({ restoring: false, clipId: null })
  await renders(tab, 'clip', 'idle ')
})

vueTest("Vue: a store's scope outlives the component that made it", async ({ open, remote }) => {
  const storeSession = newPaperclipId()
  const tab = await open({ storeSession })
  await tab.run(() => app.unmount())
  await remote.publish(storeSession, { type: 'claude_response', data: 'later' })
  await eventually(async () => expect(await tab.run(() => app.stored.value.data)).toBe('later'))
})
