// @vitest-environment jsdom
import { renderHook, waitFor } from '@testing-library/react'
import { createClient } from 'paperclip-client'
import { useClips } from 'paperclip-client/react'
import { createTestServer } from 'paperclip-client/testing'
import { expect, onTestFinished } from 'vitest'
import { reactRig } from './react-rig'

const test = reactRig()

function clientOf(fetch, options = {}) {
  const client = createClient({ fetch, ...options })
  onTestFinished(() => client.dispose())
  return client
}

test('the hook follows jobs that start elsewhere, and a row that has not changed keeps its object', async ({
  wrapper,
  connect,
  job,
}) => {
  const [other, tags] = [connect(), ['größe / 😀']]
  const { result, rerender } = renderHook((props) => useClips({ from: 'server', tag: tags[0], ...props }), { wrapper })
  expect([result.current, result.current.loading]).toEqual([[], true])
  await waitFor(() => expect(result.current.connection).toBe('live'))
  expect([result.current, result.current.loading, result.current.error]).toEqual([[], false, null])

  const first = await other.startClip({ ...job.finish('a').request, tags, meta: { title: 'Q3' } }).done
  await waitFor(() => expect(result.current[0]?.status).toBe('completed'))
  const [row] = result.current
  expect(row).toEqual({
    clipId: first.clipId,
    status: 'completed',
    progress: 100,
    meta: { title: 'Q3' },
    createdAt: expect.any(Number),
    request: { ...job.request, tags, meta: { title: 'Q3' } },
    tags,
    question: null,
    cached: false,
    size: 0,
    pinned: false,
  })

  const second = other.startClip({ ...job.send({ progress: 30 }).request, tags })
  await waitFor(() => expect(result.current[0]).toMatchObject({ clipId: second.id, progress: 30 }))
  expect(result.current[1]).toBe(row)

  rerender({ limit: 1 })
  expect([result.current.map(({ clipId }) => clipId), result.current.loading]).toEqual([[second.id], true])
  await other.remove(second.id, { server: true })
  await waitFor(() => expect(result.current).toEqual([row]))
})

test('a call asks the server anew, also beside a list that is shown', async ({ client, job }) => {
  const options = { from: 'server', tag: 'call' }
  const list = client.observeClips(options)
  onTestFinished(list.subscribe(() => {}))
  await waitFor(() => expect(list.getSnapshot().connection).toBe('live'))
  for (const count of [1, 2, 3]) {
    const { clipId } = await client.startClip({ ...job.finish().request, tags: ['call'] }).done
    const clips = await client.clips(options)
    expect([clips.length, clips[0].clipId, clips[0].status]).toEqual([count, clipId, 'completed'])
  }
  expect((await client.inspect()).streams.filter(({ kind }) => kind === 'list')).toHaveLength(1)
})

test('a list that nothing was subscribed to at a logout shows none of its rows', async () => {
  const server = createTestServer()
  server.clip('clp_1').complete()
  const client = clientOf(server.fetch)
  const list = client.observeClips({ from: 'server' })
  const unsubscribe = list.subscribe(() => {})
  await waitFor(() => expect(list.getSnapshot()).toHaveLength(1))
  unsubscribe()
  await Promise.resolve()
  await client.clear()
  expect([list.getSnapshot(), client.observeClips({ from: 'server' }).getSnapshot()]).toEqual([[], []])
})

test('a call rejects where the server cannot be asked', async () => {
  const server = createTestServer()
  const client = clientOf(server.fetch)
  client.disconnect()
  await expect(client.clips({ from: 'server' })).rejects.toMatchObject({ code: 'CLIP_INTERRUPTED' })
  client.reconnect()
  server.clip('clp_1').text('a')
  expect(await client.clips({ from: 'server' })).toMatchObject([{ clipId: 'clp_1', status: 'streaming' }])

  const waiting = clientOf(() => new Promise(() => {}))
  const rejection = expect(waiting.clips({ from: 'server' })).rejects.toMatchObject({ code: 'CLIP_CANCELLED' })
  await waiting.clear()
  await rejection
})

test('a bare server gives an error that names what it lacks', async () => {
  const client = clientOf(async () => new Response('Not found', { status: 404 }))
  await expect(client.clips({ from: 'server' })).rejects.toThrow('This server cannot list clips.')
  const list = client.observeClips({ from: 'server' })
  onTestFinished(list.subscribe(() => {}))
  await waitFor(() => expect(list.getSnapshot().error?.message).toBe('This server cannot list clips.'))
  expect(list.getSnapshot().loading).toBe(false)
})

test.for([
  [{ from: 'Server' }, "Give 'cache' or 'server'"],
  [{ from: 'server', limit: 1001 }, 'up to 1000'],
  [{ from: 'server', limit: '5' }, 'whole number'],
  [{ from: 'server', tag: '' }, 'is not a tag'],
  [{ tag: 7 }, 'is not a tag'],
])('%j is refused with its cure', async ([options, advice], { client }) => {
  await expect(client.clips(options)).rejects.toThrow(advice)
})
