// Where a client makes its one run, and what can be measured there.
import { fork } from 'node:child_process'
import { once } from 'node:events'
import type { Browser, Page, Protocol } from 'puppeteer-core'
import type { WebKit } from '../../tests/support/webkit'
import { PAGE_TIMEOUT_MS } from './browser'
import type { Bench, Job } from './page/job'
import { profiled } from './profile'

export interface Runner {
  /** Loads the page, or loads it again. */
  load(): Promise<unknown>
  call<Step extends keyof Bench>(step: Step): ReturnType<Bench[Step]>
  /** Makes the link and the CPU those of a cheap phone. */
  slowDown?(): Promise<void>
  /** CPU time so far. */
  cpuMs?(): Promise<number>
  /** After a garbage collection. */
  heapBytes?(): Promise<number>
  profile?<T>(profiles: Protocol.Profiler.Profile[], action: () => Promise<T>): Promise<T>
  close(): Promise<void>
}

const BYTES_PER_SECOND = 1.6e6 / 8
const SLOW_LINK = { latency: 150, downloadThroughput: BYTES_PER_SECOND, uploadThroughput: BYTES_PER_SECOND }
const CPU_SLOWDOWN = 4

function pageRunner(page: Page, url: string): Runner {
  page.setDefaultTimeout(PAGE_TIMEOUT_MS)
  page.on('pageerror', (error) => console.error(`${url}: ${String(error)}`))
  return {
    load: () => (page.url() === 'about:blank' ? page.goto(url) : page.reload()),
    call: ((step) => page.evaluate(`bench.${step}()`)) as Runner['call'],
    close: () => page.close(),
  }
}

export async function firefoxRunner(browser: Browser, url: string): Promise<Runner> {
  return pageRunner(await browser.newPage(), url)
}

export async function chromiumRunner(browser: Browser, url: string): Promise<Runner> {
  const page = await browser.newPage()
  const session = await page.createCDPSession()
  await session.send('Performance.enable', { timeDomain: 'threadTicks' })
  return {
    ...pageRunner(page, url),
    async slowDown() {
      await session.send('Network.enable')
      await session.send('Network.emulateNetworkConditions', { offline: false, ...SLOW_LINK })
      await session.send('Emulation.setCPUThrottlingRate', { rate: CPU_SLOWDOWN })
    },
    async cpuMs() {
      const { metrics } = await session.send('Performance.getMetrics')
      return metrics.find(({ name }) => name === 'TaskDuration')!.value * 1000
    },
    async heapBytes() {
      await session.send('HeapProfiler.collectGarbage')
      const { usedSize, backingStorageSize } = await session.send('Runtime.getHeapUsage')
      return usedSize + backingStorageSize
    },
    profile: (profiles, action) => profiled(session, profiles, action),
  }
}

export async function webKitRunner(webKit: WebKit, url: string): Promise<Runner> {
  const page = await webKit.newPage()
  const call = (step: keyof Bench): Promise<unknown> =>
    page.evaluate((step) => (window as unknown as { bench: Bench }).bench[step](), step)
  return { load: () => page.goto(url), call: call as Runner['call'], close: () => page.close() }
}

export function nodeRunner(job: Job, baseUrl: string): Runner {
  const env = { ...process.env, NODE_ENV: 'production' }
  const child = fork(new URL('node-client.ts', import.meta.url), [JSON.stringify(job), baseUrl], {
    env,
    execArgv: ['--import', 'tsx'],
  })
  const ended = new AbortController()
  child.once('exit', () => ended.abort(new Error(`${job.client} has ended.`)))
  const call = async (step: string): Promise<unknown> => {
    child.send(step)
    const [[result]] = (await once(child, 'message', { signal: ended.signal })) as [[unknown]]
    return result
  }
  return {
    load: async () => {},
    call: call as Runner['call'],
    cpuMs: () => call('cpuMs') as Promise<number>,
    close: async () => void child.kill(),
  }
}
