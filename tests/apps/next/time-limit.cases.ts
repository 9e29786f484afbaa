import { setTimeout as sleep } from 'node:timers/promises'
import { createClient } from 'paperclip-client'
import { expect, onTestFinished, test } from 'vitest'
import { startServer } from '../../support'
import { stoppedLater } from '../../support/fixtures'
import { startProbe, stepsOutOfTurn, workerArgs } from '../../support/workers'

export function timeLimitCases(app) {
  test("a job ten times as long as its function's time limit finishes, step by step", async () => {
    const [limitMs, stepMs, steps] = [1500, 250, 60]
    const calls = await stoppedLater(startProbe())
    const { PAPERCLIP_UPSTREAM_KEY } = app.env
    const jobs = await stoppedLater(
      startServer({ args: workerArgs(`${app.url}/api/jobs`), env: { PAPERCLIP_UPSTREAM_KEY } }),
    )
    const client = createClient({ baseUrl: jobs.url })
    onTestFinished(() => client.dispose())
    const handle = client.startClip(
      { model: 'count', input: { probe: calls.url, steps, stepMs } },
      { autoRetry: false },
    )

    // `next start` enforces no `maxDuration`, so the test kills the function as a platform does.
    let isOver = false
    void handle.done.then(() => (isOver = true))
    await calls.visited('1')
    for (let seen = 0; !isOver; seen = calls.visits.length) {
      await expect.poll(() => isOver || calls.visits.length > seen, { interval: 10 }).toBe(true)
      await sleep(seen === 0 ? limitMs - stepMs : limitMs)
      await app.next.stop('SIGKILL')
      await app.startNext()
    }

    const numbers = Array.from({ length: steps }, (_, number) => number)
    const result = numbers.reduce((sum, number) => sum + number)
    expect(await handle.done).toMatchObject({ status: 'completed', text: `${numbers.join(' ')} `, result })
    expect(stepsOutOfTurn(calls.visits)).toEqual([])
    expect(new Set(calls.visits.map(({ pid }) => pid)).size).toBeGreaterThan(1)
  })
}
