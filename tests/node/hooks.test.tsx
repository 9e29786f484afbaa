// @vitest-environment jsdom
import { act, cleanup, render, renderHook, screen, waitFor } from '@testing-library/react'
import { PaperclipProvider, useClipState, usePaperclip } from 'paperclip-client/react'
import { Activity, Component, StrictMode, Suspense, useEffect } from 'react'
import { afterEach, describe, expect, vi } from 'vitest'
import { z } from 'zod'
import { reactRig } from './react-rig'

afterEach(() => vi.restoreAllMocks())

const test = reactRig().extend({
  /** Mounts `useClipState`, and keeps what each commit returned. */
  mount: ({ wrapper }, provide) =>
    provide((initialProps = {}) => {
      const commits = []
      const useRecorded = (options) => {
        const result = useClipState(options)
        useEffect(() => void commits.push(result))
        return result
      }
      const hook = renderHook(useRecorded, { wrapper, initialProps })
      return {
        ...hook,
        commits,
        call(name, ...values) {
          let returned
          act(() => void (returned = hook.result.current[name](...values)))
          return returned
        },
        shows: (expected) => waitFor(() => expect(hook.result.current).toMatchObject({ state: expected })),
      }
    }),
})

const spies = () => ({ onChunk: vi.fn(), onComplete: vi.fn(), onError: vi.fn(), onReset: vi.fn() })
const textGivenTo = ({ onChunk }) => onChunk.mock.calls.map(([{ data }]) => data).join('')

describe('a slot', () => {
  test('begins idle, and its functions keep their identity', async ({ mount, job }) => {
    const hook = mount()
    expect(hook.result.current.state).toMatchObject({ status: 'idle', clipId: null, text: '', error: null })
    for (const name of ['cancel', 'retry', 'reset']) hook.call(name)
    hook.call('startClip', job.finish('a').request)
    await hook.shows({ status: 'completed' })
    hook.rerender({ key: 'another', onChunk() {} })
    for (const name of ['startClip', 'cancel', 'retry', 'reset']) {
      expect(new Set(hook.commits.map((result) => result[name])).size).toBe(1)
    }
  })

  test('an equal request joins the running clip, and runs again once that has ended', async ({ mount, job }) => {
    const hook = mount()
    const file = new File(['x'], 'a.txt')
    file.slice = () => ({ arrayBuffer: async () => new ArrayBuffer(1) })
    const { model, messages } = job.send('a').request
    const first = hook.call('startClip', { model, messages, file_attachments: [file] })
    await hook.shows({ text: 'a' })
    expect(hook.call('startClip', { file_attachments: [file], messages: structuredClone(messages), model })).toBe(first)
    job.finish().finish('again')
    await hook.shows({ status: 'completed' })
    expect(hook.call('startClip', { model, messages, file_attachments: [file] })).not.toBe(first)
    await hook.shows({ text: 'again' })
    expect(job.runs).toHaveLength(2)
  })

  test('another request, reset() and unmounting let go of a job, and stop none', async ({ mount, server, proxy }) => {
    const [hook, jobs] = [mount(), [server.job(), server.job(), server.job()]]
    const start = async (number) => {
      hook.call('startClip', jobs[number].send(`${number}`).request)
      await hook.shows({ text: `${number}` })
    }
    await start(0)
    await start(1)
    hook.call('reset')
    await hook.shows({ status: 'idle', clipId: null, text: '' })
    await start(2)
    hook.unmount()
    await expect.poll(proxy.underWay).toEqual([])
    expect(jobs.map(({ isRunning }) => isRunning)).toEqual([true, true, true])
  })

  test('is shared by hooks with its key, outlives them, and gives way to clipId', async ({
    mount,
    server,
    job,
    client,
  }) => {
    const [first, second, keyless] = [mount({ key: 'k' }), mount({ key: 'k' }), mount()]
    first.call('startClip', job.send('a').request)
    await second.shows({ text: 'a' })
    await keyless.shows({ status: 'idle' })
    cleanup()
    job.finish('b')
    await mount({ key: 'k' }).shows({ status: 'completed', text: 'ab' })
    const { id } = client.startClip(server.job().finish('named').request)
    await mount({ key: 'k', clipId: id }).shows({ clipId: id, text: 'named' })
  })

  test('state.retry() runs a cancelled job again', async ({ mount, job }) => {
    const hook = mount()
    hook.call('startClip', job.send('partial').request)
    await hook.shows({ text: 'partial' })
    hook.call('cancel')
    await hook.shows({ status: 'cancelled', text: 'partial', error: null, canRetry: true })
    await expect.poll(() => job.isRunning).toBe(false)
    job.finish('whole')
    act(() => hook.result.current.state.retry())
    await hook.shows({ status: 'completed', text: 'whole' })
  })
})

test('`select` renders only when its value changes, also if that is a new object', async ({ mount, job }) => {
  const [all, some] = [mount({ key: 'k' }), mount({ key: 'k', select: ({ status }) => ({ status }) })]
  all.call('startClip', job.send('a').request)
  await some.shows({ status: 'streaming' })
  const commits = some.commits.length
  for (const text of ['aa', 'aaa']) {
    job.send('a')
    await all.shows({ text })
  }
  expect(some.commits).toHaveLength(commits)
  some.rerender({ key: 'k', select: ({ text }) => text.length })
  expect(some.result.current.state).toBe(3)
})

describe('callbacks', () => {
  test('are called once for each hook, and not for what came before it mounted', async ({ mount, job }) => {
    const [early, replaced, late, after] = [spies(), spies(), spies(), spies()]
    const hook = mount({ key: 'k', ...replaced })
    hook.rerender({ key: 'k', ...early })
    hook.call('startClip', job.send('a').request)
    await hook.shows({ text: 'a' })
    mount({ key: 'k', ...late })
    job.finish('b')
    await hook.shows({ status: 'completed' })
    await mount({ key: 'k', ...after }).shows({ text: 'ab' })
    expect([early, replaced, late, after].map(textGivenTo)).toEqual(['ab', '', 'b', ''])
    expect([early, replaced, late, after].map(({ onComplete }) => onComplete.mock.calls.length)).toEqual([1, 0, 1, 0])
    expect(early.onComplete).toHaveBeenCalledWith(expect.objectContaining({ status: 'completed', text: 'ab' }))
  })

  test('onError waits for the last automatic retry, and onReset voids the output', async ({ mount, job }) => {
    const calls = spies()
    const hook = mount(calls)
    job.fail('CLIP_TIMEOUT', { retry_after: 10 }).send('void').fail('CLIP_OOM').finish('whole')
    hook.call('startClip', job.request)
    await hook.shows({ error: { code: 'CLIP_OOM' } })
    expect(calls.onError.mock.calls).toMatchObject([[{ code: 'CLIP_OOM' }, { text: 'void' }]])
    expect(calls.onReset).not.toHaveBeenCalled()
    hook.call('retry')
    await hook.shows({ text: 'whole', status: 'completed' })
    expect(calls.onReset).toHaveBeenCalledOnce()
  })

  test('onError hears of a request that cannot be sent', async ({ mount }) => {
    const calls = spies()
    const hook = mount(calls)
    hook.call('startClip', 'Summarise this')
    await hook.shows({ error: { code: 'VALIDATION_FAILED' } })
    await waitFor(() => expect(calls.onError).toHaveBeenCalledOnce())
  })

  test('one that throws is reported, and stops nothing', async ({ mount, job }) => {
    const [calls, logged] = [spies(), vi.spyOn(console, 'error').mockImplementation(() => {})]
    const failure = new Error('From onChunk')
    const hook = mount({
      key: 'k',
      onChunk: vi.fn().mockImplementation(() => {
        throw failure
      }),
    })
    mount({ key: 'k', ...calls })
    hook.call('startClip', job.finish('a').request)
    await hook.shows({ status: 'completed' })
    expect([textGivenTo(calls), logged.mock.calls]).toEqual(['a', [[failure]]])
  })

  test("get all of a clip with the 'none' strategy, which keeps no content", async ({ mount, job }) => {
    const calls = spies()
    const hook = mount({ cacheStrategy: 'none', ...calls })
    hook.call('startClip', job.finish('a', 'b').request)
    await hook.shows({ status: 'completed', text: '', chunks: [] })
    expect(textGivenTo(calls)).toBe('ab')
  })
})

test('`schemas` transform good items, list bad ones, and pass other types', async ({ mount, job }) => {
  const [onInvalid, onChunk] = [vi.fn(), vi.fn()]
  const options = () => ({ schemas: { table: z.array(z.object({ count: z.coerce.number() })) }, onInvalid, onChunk })
  const hook = mount(options())
  job.finish(
    { type: 'table', data: [{ count: '1' }] },
    { type: 'table', data: [{ count: 'x' }] },
    { type: 'chart', data: 2 },
  )
  hook.call('startClip', job.request)
  const chunks = [
    { type: 'table', data: [{ count: 1 }] },
    { type: 'chart', data: 2 },
  ]
  const invalid = [{ code: 'VALIDATION_FAILED', details: [{ path: '/0/count' }] }]
  await hook.shows({ status: 'completed', chunks, invalid })
  expect([onChunk.mock.calls.flat(), onInvalid.mock.calls.flat()]).toMatchObject([chunks, invalid])
  const { state } = hook.result.current
  hook.rerender(options())
  expect(hook.result.current.state).toBe(state)
})

describe('`suspense`', () => {
  function Report({ request, ...options }) {
    const { state, startClip } = useClipState({ suspense: true, ...options })
    return <button onClick={() => startClip(request)}>{`${state.status} ${state.text}`}</button>
  }
  const suspended = (props) => (
    <Suspense fallback="Waiting">
      <Report {...props} />
    </Suspense>
  )

  test.for([
    ['the first chunk', {}, (job) => job.send('a'), 'streaming a'],
    ["the first chunk, with the 'none' strategy", { cacheStrategy: 'none' }, (job) => job.send('a'), 'streaming'],
    ['a failure', {}, (job) => job.fail('CLIP_OOM'), 'error'],
  ])('lasts from startClip until %s', async ([_, options, end, text], { wrapper, job }) => {
    render(suspended({ request: job.send({ progress: 5 }).request, ...options }), { wrapper })
    await act(async () => screen.getByText('idle').click())
    await screen.findByText('Waiting')
    end(job)
    await screen.findByText(text)
    expect(screen.queryByText('Waiting')).toBeNull()
  })

  test('reads a clip for a component that has never mounted', async ({ wrapper, job, connect }) => {
    const { clipId } = await connect().startClip(job.finish('a').request).done
    await act(async () => render(suspended({ clipId }), { wrapper }))
    await screen.findByText('completed a')
  })
})

describe('a provider with options', () => {
  test('keeps its client under StrictMode and inline props, and disposes of it at the end', async ({ job, proxy }) => {
    let token = 'first'
    const wrapper = ({ children }) => (
      <StrictMode>
        <PaperclipProvider baseUrl={`${proxy.url}/`} headers={{ 'x-token': token }} cache={{ maxBytes: 1e6 }}>
          {children}
        </PaperclipProvider>
      </StrictMode>
    )
    const { result, rerender, unmount } = renderHook(usePaperclip, { wrapper })
    const client = result.current
    const handle = client.startClip(job.send('a').request)
    await expect.poll(() => handle.getSnapshot().text).toBe('a')
    token = 'second'
    rerender()
    proxy.cut()
    await expect.poll(() => proxy.to('stream')[0]?.headers['x-token']).toBe('second')
    expect(result.current).toBe(client)
    unmount()
    await expect.poll(proxy.underWay).toEqual([])
  })

  test('reads on when an Activity shows it again', async ({ job, proxy }) => {
    function Report() {
      const { state, startClip } = useClipState()
      return <button onClick={() => startClip(job.send('a').request)}>{`${state.status} ${state.text}`}</button>
    }
    const tree = (mode) => (
      <Activity mode={mode}>
        <PaperclipProvider baseUrl={proxy.url}>
          <Report />
        </PaperclipProvider>
      </Activity>
    )
    const { rerender } = render(tree('visible'))
    act(() => screen.getByText('idle').click())
    await screen.findByText('streaming a')
    rerender(tree('hidden'))
    await expect.poll(proxy.underWay).toEqual([])
    job.finish('b')
    rerender(tree('visible'))
    await screen.findByText('completed ab')
    expect(job.runs).toHaveLength(1)
  })

  test('is not needed: hooks share a default client', () => {
    expect(renderHook(usePaperclip).result.current).toBe(renderHook(usePaperclip).result.current)
  })
})

describe('misuse', () => {
  test.for([
    ['an id in place of options', 'clp_1', /useClipState\(\{ clipId \}\)/],
    ['an unknown strategy', { cacheStrategy: 'disk' }, /indexeddb, memory, none/],
  ])('%s throws with the cure', ([_, options, words]) => {
    expect(() => renderHook(() => useClipState(options))).toThrow(words)
  })

  test('a provider with both a client and options throws', ({ client }) => {
    expect(() => render(<PaperclipProvider client={client} scope="ann" />)).toThrow(/both a client and options/)
  })

  test('a bad clipId, as from a link, is an error in the state', async ({ mount }) => {
    await mount({ clipId: '../x' }).shows({ status: 'error', error: { code: 'VALIDATION_FAILED' } })
  })

  test('a `select` that throws reaches the error boundary', async ({ wrapper, client, job }) => {
    vi.spyOn(console, 'error').mockImplementation(() => {})
    class Boundary extends Component {
      state = { error: null }
      static getDerivedStateFromError = (error) => ({ error })
      render = () => this.state.error?.name ?? this.props.children
    }
    const { id } = client.startClip(job.finish('{').request)
    const Parsed = () => useClipState({ clipId: id, select: ({ text }) => text && JSON.parse(text) }).state
    render(
      <Boundary>
        <Parsed />
      </Boundary>,
      { wrapper },
    )
    await screen.findByText('SyntaxError')
  })
})
