import { expect, test, vi } from 'vitest'
import { loadWasm } from '../../js/bridge/load'
import { readRecords } from '../../js/bridge/records'
import { runSampleJob } from '../../js/bridge/warm-up'

test('the job that warms up the module runs to its end, and stays off the network', async () => {
  await loadWasm()
  const fetch = vi.spyOn(globalThis, 'fetch')
  const shown = { text: '' }
  const { core } = runSampleJob({
    handleEvent: (event) => Object.assign(shown, ...(event.fields ?? [])),
    handleContent: (_, records) => readRecords(records, { addText: (_, text) => (shown.text += text) }),
  })
  await expect.poll(() => shown).toMatchObject({ status: 'completed', text: 'éééééééé' })
  core.close()
  expect(fetch).not.toHaveBeenCalled()
  fetch.mockRestore()
})
