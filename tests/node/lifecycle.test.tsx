// @vitest-environment jsdom
import { cleanup, renderHook, waitFor } from '@testing-library/react'
import { PaperclipProvider, useClipState } from 'paperclip-client/react'
import { signToken } from 'paperclip-client/token'
import { useEffect } from 'react'
import { afterEach, describe, expect, vi } from 'vitest'
import { liveClients } from '../../js/core/debug'
import { loadWasm } from '../../js/bridge/load'
import { begin, rig, shows } from './rig'

vi.mock('../../js/bridge/load', { spy: true })
afterEach(cleanup)

const secret = 'a secret for tests, of more than thirty-two bytes'
const served = rig({ env: { PAPERCLIP_JWT_SECRET: secret } })
const test = served.extend({
  login: ({ task: _ }, provide) => provide({ sub: 'ann' }),
  headers: ({ login }, provide) => provide(async () => ({ authorization: `Bearer ${await signToken(login, secret)}` })),
  client: ({ connect, headers }, provide) => provide(connect({ headers })),
})

describe('while the module loads', () => {
  test('a disposed client answers what it was asked, and stays down', async ({ connect, headers }) => {
    const client = connect({ headers, scope: 'ann' })
    const listed = client.clips()
    client.dispose()
    expect(await listed).toEqual([])
    // A client that began to load later runs later.
    await connect().inspect()
    expect(liveClients.has(client)).toBe(false)
  })

  test('a client that is used after dispose() works', async ({ client, job }) => {
    void client.clips()
    client.dispose()
    expect(await client.startClip(job.finish('text').request).done).toMatchObject({ status: 'completed', text: 'text' })
  })

  test('a second clear() does not fail the first', async ({ client }) => {
    expect(await Promise.all([client.clear(), client.clear()])).toEqual([undefined, undefined])
  })

  test('a cancel goes out although the client is disposed', async ({ client, connect, headers, job }) => {
    const { id } = await begin(client, job, 'text')
    const other = connect({ headers })
    other.clip(id).cancel()
    other.dispose()
    await expect.poll(() => job.isRunning).toBe(false)
  })
})

test('a start that failed with the module waits for retry(), and a new one runs alone', async ({
  connect,
  headers,
  job,
}) => {
  const client = connect({ headers, scope: 'ann' })
  vi.mocked(loadWasm).mockRejectedValue(new Error('Offline.'))
  const first = client.startClip(job.request)
  expect(await first.done).toMatchObject({ status: 'error', canRetry: true })
  vi.mocked(loadWasm).mockReset()
  await begin(client, job, 'second')
  expect(first.getSnapshot()).toMatchObject({ status: 'error', canRetry: true })
  expect(job.runs).toHaveLength(1)
  job.finish().finish('first')
  first.retry()
  await shows(first, { status: 'completed', text: 'first' })
})

test.for(['dispose', 'clear'])('a cancel just before %s() stops the job', async (method, { client, job }) => {
  const handle = await begin(client, job, 'text')
  handle.cancel()
  await client[method]()
  await expect.poll(() => job.isRunning).toBe(false)
})

test.for([false, true])(
  'hooks work under StrictMode when an effect disposes of the client (it has run: %s)',
  async (hasRun, { client, connect, headers, job }) => {
    const { id } = await begin(connect({ headers }), job, 'text')
    if (hasRun) await client.inspect()
    function Owner({ children }) {
      useEffect(() => () => client.dispose(), [])
      return <PaperclipProvider client={client}>{children}</PaperclipProvider>
    }
    const hook = renderHook(() => useClipState({ clipId: id }), { wrapper: Owner, reactStrictMode: true })
    job.finish(' more')
    await waitFor(() => expect(hook.result.current.state.text).toBe('text more'), { timeout: 30_000 })
  },
)

test('after clear(), the next user of the same client sees their first job', async ({ client, login, server }) => {
  await client.startClip(server.job().finish('hers').request).done
  await client.clear()
  login.sub = 'bob'
  const state = await client.startClip(server.job().finish('his').request).done
  expect(state).toMatchObject({ status: 'completed', text: 'his' })
})

test.for([
  [{ headers: { authorization: 'Bearer “token”' } }, 'cannot be sent'],
  [{ baseUrl: 'localhost:8787' }, 'is not a full address'],
  [{ fetch: async () => ({ status: 200 }) }, 'did not resolve with a Response'],
])('the first start names a mistake in %o', async ([options, words], { connect, job }) => {
  const { error } = await connect(options).startClip(job.request).done
  expect(error.message).toContain(words)
})

test('`baseUrl` may be a URL', async ({ connect, headers, proxy, job }) => {
  const client = connect({ headers, baseUrl: new URL(proxy.url) })
  expect(await client.startClip(job.finish('text').request).done).toMatchObject({ text: 'text' })
})

test('`headers` that throw are reported once, and asked until they answer', async ({ connect, headers, job }) => {
  const logged = vi.spyOn(console, 'error').mockImplementation(() => {})
  let calls = 0
  const client = connect({ headers: () => (++calls < 4 ? Promise.reject(new Error('no session')) : headers()) })
  await client.inspect()
  expect(await client.startClip(job.finish('text').request).done).toMatchObject({ text: 'text' })
  expect(logged.mock.calls).toEqual([[expect.stringContaining('`headers`'), new Error('no session')]])
  logged.mockRestore()
})

test('an event past `maxEventBytes` is refused by name', async ({ connect, headers, job }) => {
  const client = connect({ headers, maxEventBytes: 1000 })
  const { error } = await client.startClip(job.finish('long '.repeat(400)).request).done
  expect([error.code, error.message]).toEqual(['CLIP_TOO_LARGE', expect.stringContaining('1000 bytes')])
})

test('a start that arrives after its clip was removed on the server runs no job', async ({ connect, headers, job }) => {
  let [isCancelled, lateStart] = [false, undefined]
  const fetchToTheEnd = async (url, init) => fetch(url, { ...init, signal: undefined })
  // The answer would otherwise stay open for a retry.
  const withoutWaiting = (url) => url.replace('retries=true', 'retries=false')
  const client = connect({
    headers,
    fetch: async (url, init) => {
      if (url.includes('/start')) return new Promise(() => (lateStart = () => fetchToTheEnd(withoutWaiting(url), init)))
      const response = await fetchToTheEnd(url, init)
      isCancelled ||= url.endsWith('/cancel')
      return response
    },
  })
  const { id } = client.startClip(job.finish('text').request)
  await expect.poll(() => lateStart).toBeDefined()
  await client.remove(id, { server: true })
  await expect.poll(() => isCancelled).toBe(true)
  expect(await (await lateStart()).text()).toContain('CLIP_CANCELLED')
})
