// The steps of a page's one run, whatever renders it.
import type { Bench, Job, Times } from './job'

export interface View {
  /** What the user's click does. */
  start(): unknown
  isDone: boolean
  error?: unknown
  text?: string
  items?: readonly { type: string; data: unknown }[]
  file?: Blob
}

export interface Steps {
  /** Resolves when the client has loaded. It must not use the client, which would warm it up. */
  prepare?(): Promise<unknown>
  /** Work that goes on after the result shows. It counts as CPU time, and not as wall time. */
  settle?(): Promise<void>
  cleanUp?(): Promise<void>
  wasmBytes?(): Promise<number>
}

/** A person takes at least this long to click. */
const PAUSE_MS = 200

export const job = JSON.parse(new URLSearchParams(location.search).get('job')!) as Job
export const isReloaded =
  (performance.getEntriesByType('navigation')[0] as PerformanceNavigationTiming).type === 'reload'

export const sleep = (ms = 0): Promise<void> => new Promise((resolve) => setTimeout(resolve, ms))
const painted = (): Promise<void> => new Promise((resolve) => requestAnimationFrame(() => resolve(sleep())))

/** Sets up `window.bench`. The page calls what this returns after each render, with its text in the element `#text`. */
export function exposeSteps(steps: Steps): (view: View) => void {
  let last: View
  const [appeared, ended] = [Promise.withResolvers<void>(), Promise.withResolvers<void>()]
  window.onerror = (message) => ended.reject(new Error(String(message)))

  async function timeToEnd(begin: () => unknown): Promise<Times> {
    const start = performance.mark(`start ${job.clipId}`).startTime
    begin()
    await ended.promise
    if (job.isShown) await painted()
    const end = performance.now()
    if (isReloaded) return { wallMs: end }
    return { wallMs: end - start, visitMs: job.clickAfterMs === undefined ? undefined : end }
  }

  // A click has a task of its own, which is not the debugger's.
  const click = (afterMs?: number): Promise<Times> => sleep(afterMs).then(() => timeToEnd(() => last.start()))
  let times: Promise<Times> | undefined
  if (isReloaded) times = timeToEnd(() => {})
  else if (job.clickAfterMs !== undefined) times = appeared.promise.then(() => click(job.clickAfterMs))

  const bench: Bench = {
    async prepare() {
      await appeared.promise
      await steps.prepare?.()
      await sleep(PAUSE_MS)
    },
    async run() {
      const result = await (times ?? click())
      if (job.textLength === undefined) await steps.settle?.()
      performance.mark(`end ${job.clipId}`)
      return result
    },
    outcome: async () => ({ digest: await digestOf(last), wasmBytes: (await steps.wasmBytes?.()) ?? 0 }),
    cleanUp: async () => steps.cleanUp?.(),
  }
  Object.assign(window, { bench })

  return (view) => {
    last = view
    appeared.resolve()
    if (view.error) ended.reject(view.error)
    else if (job.textLength === undefined ? view.isDone : view.text?.length === job.textLength) ended.resolve()
  }
}

/** The text is read back from the DOM, unless it was rendered as Markdown. */
async function digestOf({ text = '', items = [], file }: View): Promise<string> {
  const data = items.filter(({ type }) => type !== 'text' && type !== 'file').map(({ data }) => data)
  const result = new Blob([document.querySelector('#text')?.textContent ?? text, JSON.stringify(data), file ?? ''])
  const hash = new Uint8Array(await crypto.subtle.digest('SHA-256', await result.arrayBuffer()))
  return Array.from(hash, (byte) => byte.toString(16).padStart(2, '0')).join('')
}
