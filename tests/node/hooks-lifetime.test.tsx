// @vitest-environment jsdom
import { act, fireEvent, render, renderHook, screen, waitFor } from '@testing-library/react'
import { newPaperclipId } from 'paperclip-client'
import { PaperclipDevtools } from 'paperclip-client/devtools'
import { useClipState, usePaperclipEffect, usePaperclipState, usePaperclipStream } from 'paperclip-client/react'
import { describe, expect, vi } from 'vitest'
import { reactRig } from './react-rig'

const test = reactRig().extend({
  /** The id of a clip that another device has finished. */
  finishElsewhere: ({ connect, server }, provide) =>
    provide(async (text) => (await connect().startClip(server.job().finish(text).request).done).clipId),
})

const returns = (hook, expected) => waitFor(() => expect(hook.result.current).toMatchObject(expected))

describe('a hook that stays mounted over clear() works again once the client is used again', () => {
  async function clearAndUse({ client, job }, hook, emptied) {
    await act(() => client.clear())
    await returns(hook, emptied)
    await act(() => client.startClip(job.finish('again').request).done)
  }

  test('usePaperclipStream', async ({ client, connect, wrapper, job }) => {
    const [id, publisher] = [newPaperclipId(), connect()]
    const hook = renderHook(() => usePaperclipStream(id), { wrapper })
    await publisher.publish(id, { type: 'note', data: 'before' })
    await returns(hook, { data: 'before' })
    await clearAndUse({ client, job }, hook, { envelopes: [] })
    await publisher.publish(id, { type: 'note', data: 'after' })
    await returns(hook, { data: 'after', envelopes: [{ seq: 1 }, { seq: 2 }], connection: 'live' })
  })

  test('usePaperclipState and usePaperclipEffect', async ({ client, connect, wrapper, job }) => {
    const [agent, onNote] = [connect().channel().bind('ocr-01'), vi.fn()]
    const useAgent = () => {
      usePaperclipEffect('ocr-01', 'note', onNote)
      return usePaperclipState('ocr-01')
    }
    const hook = renderHook(useAgent, { wrapper })
    await returns(hook, { state: 'ready' })
    await clearAndUse({ client, job }, hook, { state: 'idle' })
    await returns(hook, { state: 'ready', connection: 'live' })
    await agent.emit('note', { page: 1 })
    await waitFor(() => expect(onNote).toHaveBeenCalledExactlyOnceWith({ page: 1 }, expect.anything()))
  })

  test('useClipState with a clipId', async ({ client, wrapper, job, finishElsewhere }) => {
    const clipId = await finishElsewhere('linked')
    const hook = renderHook(() => useClipState({ clipId }).state, { wrapper })
    await returns(hook, { text: 'linked' })
    await clearAndUse({ client, job }, hook, { status: 'idle', text: '' })
    await returns(hook, { clipId, status: 'completed', text: 'linked' })
  })
})

describe('startClip in a hook with a clipId', () => {
  async function startOverLinked({ wrapper, job, finishElsewhere }, options = {}) {
    const initialProps = { ...options, clipId: await finishElsewhere('linked') }
    const hook = renderHook(useClipState, { wrapper, initialProps })
    await returns(hook, { state: { text: 'linked' } })
    act(() => void hook.result.current.startClip(job.send('new').request))
    await returns(hook, { state: { status: 'streaming', text: 'new' } })
    return { hook, initialProps }
  }

  test('shows the new job, which cancel() stops', async ({ wrapper, job, finishElsewhere }) => {
    const { hook, initialProps } = await startOverLinked({ wrapper, job, finishElsewhere })
    hook.rerender({ ...initialProps })
    act(() => hook.result.current.cancel())
    await returns(hook, { state: { status: 'cancelled', text: 'new' } })
    await expect.poll(() => job.isRunning).toBe(false)
  })

  test.for([{}, { key: 'report' }])(
    'shows it until clipId changes: %o',
    async (options, { wrapper, job, finishElsewhere }) => {
      const { hook, initialProps } = await startOverLinked({ wrapper, job, finishElsewhere }, options)
      hook.rerender({ ...options, clipId: await finishElsewhere('other') })
      await returns(hook, { state: { text: 'other' } })
      hook.rerender(initialProps)
      await returns(hook, { state: { text: 'linked' } })
    },
  )

  test("gives no piece twice when clipId becomes the new job's", async ({ wrapper, job, finishElsewhere }) => {
    const onChunk = vi.fn()
    const { hook } = await startOverLinked({ wrapper, job, finishElsewhere }, { onChunk })
    hook.rerender({ onChunk, clipId: hook.result.current.state.clipId })
    job.finish(' job')
    await returns(hook, { state: { status: 'completed', text: 'new job' } })
    expect(onChunk.mock.calls.map(([{ data }]) => data)).toEqual(['linked', 'new', ' job'])
  })
})

test("the devtools' button and disconnect() share one state, which the client gives", async ({ client, wrapper }) => {
  render(<PaperclipDevtools initialOpen />, { wrapper })
  await screen.findByText('Cut the connection')
  act(() => client.disconnect())
  fireEvent.click(await screen.findByText('Reconnect'))
  expect(client.getSnapshot()).toEqual({ cacheStatus: 'off', disconnected: false })

  const listener = vi.fn()
  client.subscribe(listener)
  fireEvent.click(await screen.findByText('Cut the connection'))
  expect(client.getSnapshot()).toEqual({ cacheStatus: 'off', disconnected: true })
  await waitFor(() => expect(listener).toHaveBeenCalled())
  await screen.findByText('Reconnect')
  act(() => client.reconnect())
  await screen.findByText('Cut the connection')
})
