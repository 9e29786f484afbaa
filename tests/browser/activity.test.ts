// Next's `cacheComponents` keeps a page that was left in a hidden `<Activity>`, whose effects are all cleaned up.
import { describe, expect } from 'vitest'
import { eventually, rig } from './rig'

const test = rig()

async function setMode(tab, activity) {
  await tab.configure({ activity })
  await tab.page.locator('input').waitFor({ state: activity })
  // The effects have run by then, and so has whatever they put off until after the tick.
  await tab.run(() => new Promise((resolve) => requestIdleCallback(() => resolve())))
}

describe.for([{}, { scope: 'ann' }])('a provider with %o in an Activity that is hidden and shown', (options) => {
  const config = { ...options, activity: 'visible' }

  async function completeAndHide({ open, job }) {
    const tab = await open(config)
    await tab.start(job.finish('text').request)
    await eventually(async () => expect(await tab.run(() => app.calls)).toEqual(['text', 'complete']))
    await setMode(tab, 'hidden')
    await tab.run(() => void (app.commits.length = 0))
    return tab
  }

  test('calls no callback again', async ({ open, job, server }) => {
    const tab = await completeAndHide({ open, job })
    await setMode(tab, 'visible')
    // By the end of a later job, anything that was asked of the server has come.
    await tab.run((request) => app.client.startClip(request).done.then(() => {}), server.job().finish('later').request)
    await tab.shows({ status: 'completed', text: 'text' })
    expect(await tab.run(() => app.calls)).toEqual(['text', 'complete'])
  })

  test('keeps its result with no server', async ({ open, job, proxy }) => {
    const tab = await completeAndHide({ open, job })
    proxy.goDown()
    await setMode(tab, 'visible')
    await tab.run(() => app.client.inspect())
    await tab.configure({})
    await tab.shows({ status: 'completed', text: 'text', connection: 'idle' })
    expect(await tab.run(() => app.commits.filter(({ text }) => text !== 'text'))).toEqual([])
  })

  test('goes on with a running job, and gives no piece twice', async ({ open, job }) => {
    const tab = await open(config)
    await tab.begin(job, 'a')
    await setMode(tab, 'hidden')
    await setMode(tab, 'visible')
    job.finish('b')
    await tab.shows({ status: 'completed', text: 'ab' })
    await eventually(async () => expect(await tab.run(() => app.calls)).toEqual(['a', 'b', 'complete']))
  })
})
