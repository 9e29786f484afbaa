// @vitest-environment jsdom
import { cleanup, render, screen } from '@testing-library/react'
import { createClient, newPaperclipId } from 'paperclip-client'
import { PaperclipProvider, usePaperclipEffect, usePaperclipState, usePaperclipStream } from 'paperclip-client/react'
import { createTestServer } from 'paperclip-client/testing'
import { afterEach, describe, expect, onTestFinished, test, vi } from 'vitest'

const request = { model: 'any', messages: [{ role: 'user', content: 'Hello' }] }

function setUp(script) {
  const server = createTestServer(script)
  const client = createClient({ fetch: server.fetch })
  onTestFinished(() => client.dispose())
  return { server, client }
}

afterEach(cleanup)

describe('clips', () => {
  test('a script plays every kind of chunk, large ones too', async () => {
    const long = 'é'.repeat(70_001)
    const { client } = setUp((clip) => {
      clip.progress(10, 'Reading').reasoning('Hm').text(`Re: ${clip.request.messages[0].content}`).text(long)
      clip.item('table', [[1]], { id: 't' }).item('table', [[long]], { id: 't', append: true })
      clip.file('a.bin', new Uint8Array(100_000), 'image/png').complete({ pages: 9 })
    })
    const state = await client.startClip({ ...request, meta: { title: 'Q3' } }).done

    expect(state).toMatchObject({ status: 'completed', result: { pages: 9 }, meta: { title: 'Q3' } })
    expect(state.chunks).toMatchObject([
      { type: 'reasoning', data: 'Hm' },
      { type: 'text', data: `Re: Hello${long}` },
      { type: 'table', data: [[1], [long]] },
      { type: 'file', data: { name: 'a.bin', mimeType: 'image/png', size: 100_000 } },
    ])
  })

  test('a clip is played step by step, through a cut and a spell offline', async () => {
    const { server, client } = setUp()
    const handle = client.startClip(request)
    const clip = await server.nextClip()

    clip.progress(40, 'Reading')
    await expect.poll(() => handle.getSnapshot()).toMatchObject({ status: 'processing', progress: 40 })
    server.cut()
    clip.text('one ')
    await expect.poll(() => handle.getSnapshot().text).toBe('one ')

    server.goOffline()
    clip.text('two').complete()
    await expect.poll(() => handle.getSnapshot().connection).toMatch(/reconnecting|offline/)
    expect(handle.getSnapshot().text).toBe('one ')
    server.goOnline()
    expect(await handle.done).toMatchObject({ status: 'completed', text: 'one two' })
    expect(server.clips).toHaveLength(1)
  })

  test('a failure keeps what came before it, and a retry is a new attempt', async () => {
    const { client } = setUp((clip) =>
      clip.attempt === 1 ? clip.text('half').fail('CLIP_OOM', { message: 'Too long' }) : clip.text('whole').complete(),
    )
    const handle = client.startClip(request)
    expect(await handle.done).toMatchObject({ text: 'half', error: { code: 'CLIP_OOM', message: 'Too long' } })
    handle.retry()
    await expect.poll(() => handle.getSnapshot()).toMatchObject({ status: 'completed', text: 'whole' })
  })

  test('the engine retries by itself where the error table says so', async () => {
    const { server, client } = setUp((clip) =>
      clip.attempt < 3 ? clip.fail('CLIP_RATE_LIMITED', { retryAfter: 1 }) : clip.complete(),
    )
    expect((await client.startClip(request).done).status).toBe('completed')
    expect(server.clips.map(({ attempt }) => attempt)).toEqual([1, 2, 3])
  })

  test('a refused start carries its details, and the next start runs', async () => {
    const { server, client } = setUp((clip) => clip.complete())
    const details = [{ path: '/model', message: 'is unknown' }]
    server.refuseNextStart('VALIDATION_FAILED', { details })
    expect((await client.startClip(request).done).error).toMatchObject({ code: 'VALIDATION_FAILED', details })
    expect((await client.startClip(request).done).status).toBe('completed')
  })

  test('a script that throws fails its clip', async () => {
    const { client } = setUp(() => Promise.reject(new Error('Oops')))
    expect((await client.startClip(request).done).error).toMatchObject({ code: 'CLIP_FAILED', message: 'Oops' })
  })

  test('a cancel reaches the clip, which then sends nothing', async () => {
    const { server, client } = setUp()
    const handle = client.startClip(request)
    const clip = await server.nextClip()
    handle.cancel()
    await expect.poll(() => clip.cancelled).toBe(true)
    clip.text('late').complete()
    expect(await handle.done).toMatchObject({ status: 'cancelled', text: '' })
  })

  test("another device's clip opens by id until it is removed", async () => {
    const { server, client } = setUp()
    const { id } = server.clip().text('From afar').complete()
    expect((await client.clip(id).done).text).toBe('From afar')
    await client.remove(id, { server: true })
    const other = createClient({ fetch: server.fetch })
    onTestFinished(() => other.dispose())
    expect((await other.clip(id).done).error.code).toBe('CLIP_NOT_FOUND')
  })

  test('a mistake in a script says how to fix it', () => {
    const server = createTestServer()
    expect(() => server.clip().complete().text('more')).toThrow(/Call complete\(\) or fail\(\) last/)
    expect(() => server.clip().item('text', 'Hi')).toThrow(/Call text\(\)/)
    expect(() => server.clip().fail('OOM')).toThrow(/Use one of .*CLIP_OOM/)
  })
})

describe('agents and sessions', () => {
  const show = (client, Component) => render(<PaperclipProvider client={client} children={<Component />} />)

  test("an agent's states and events reach the hooks, those from before they connected too", async () => {
    const { server, client } = setUp()
    const heard = vi.fn()
    show(client, function Ocr() {
      usePaperclipEffect('ocr-01', 'page_read', (payload) => heard(payload))
      const { state, error } = usePaperclipState('ocr-01')
      return `${state} ${error ?? ''}`
    })
    server.agent('ocr-01').state('processing').emit('page_read', { page: 1 })
    await expect.poll(() => screen.queryByText('processing')).toBeTruthy()
    server.agent('ocr-01').state('failed', 'No ink')
    await expect.poll(() => screen.queryByText('failed No ink')).toBeTruthy()
    expect(heard.mock.calls).toEqual([[{ page: 1 }]])
  })

  test('a later reader gets the states but not the old events', async () => {
    const { server, client } = setUp()
    server.agent('ocr-01').emit('page_read').state('done')
    const read = async (reader) => {
      const types = []
      const channel = reader.channel()
      channel.onMessage(({ type }) => types.push(type))
      await expect.poll(() => channel.getSnapshot().agents['ocr-01']?.state).toBe('done')
      return types
    }
    const late = createClient({ fetch: server.fetch })
    onTestFinished(() => late.dispose())
    expect(await read(client)).toContain('page_read')
    expect(await read(late)).not.toContain('page_read')
  })

  test("a scripted agent answers the client's own", async () => {
    const { server, client } = setUp()
    server.agent('ocr-01').on('read', ({ page }) => {
      if (page > 1) throw new Error('No such page')
    })
    const watcher = client.channel().bind('watcher')
    await watcher.send('ocr-01', 'read', { page: 1 })
    await expect(watcher.send('ocr-01', 'read', { page: 2 })).rejects.toThrow('No such page')
    expect(server.channel().messages.filter(({ type }) => type === 'read')).toHaveLength(2)
  })

  test('a session carries what the test and the client publish', async () => {
    const { server, client } = setUp()
    const id = newPaperclipId()
    show(client, function Result() {
      return usePaperclipStream(id).data?.summary
    })
    server.session(id).publish({ type: 'claude_response', data: { summary: 'First' } })
    await expect.poll(() => screen.queryByText('First')).toBeTruthy()
    await client.publish(id, { type: 'claude_response', data: { summary: 'Second' } })
    await expect.poll(() => screen.queryByText('Second')).toBeTruthy()
    expect(server.session(id).envelopes).toHaveLength(2)
  })
})
