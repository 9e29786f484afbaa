import { expect, test, vi } from 'vitest'
import { PaperclipClient } from '../../js/core/client'
import { runSampleJob } from '../../js/core/warm-up'

test.for(['memory', 'indexeddb'])('the job that warms up a page runs to its end offline: %s', async (strategy) => {
  const fetch = vi.spyOn(globalThis, 'fetch')
  const clips = vi.spyOn(PaperclipClient.prototype, 'clips')
  const state = await runSampleJob(PaperclipClient, strategy, new Promise(() => {}))
  expect(state).toMatchObject({ status: 'completed', text: 'éééééééé' })
  expect(await clips.mock.results[0].value).toMatchObject(strategy === 'memory' ? [] : [{ status: 'completed' }])
  expect(fetch).not.toHaveBeenCalled()
  vi.restoreAllMocks()
})

test('a job that runs out of time does not use its client after disposing of it', async () => {
  const [clips, dispose] = ['clips', 'dispose'].map((name) => vi.spyOn(PaperclipClient.prototype, name))
  await runSampleJob(PaperclipClient, 'indexeddb', Promise.resolve())
  await expect.poll(() => clips).toHaveBeenCalledOnce()
  expect(clips).toHaveBeenCalledBefore(dispose)
  vi.restoreAllMocks()
})
