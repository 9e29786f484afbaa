// Neither Playwright nor Puppeteer drives the system's WebKitGTK, so this speaks WebDriver to it.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { setTimeout as sleep } from 'node:timers/promises'
import { startProcess } from '../../scripts/lib/process'
import { programPath } from '../../scripts/lib/programs'
import { freePort } from './http'

/** The few methods of Playwright's page that the tests need in every browser. */
export interface WebKitPage {
  goto(url: string): Promise<void>
  reload(): Promise<void>
  /** The argument and the result travel as JSON. */
  evaluate<Argument, Result>(script: (argument: Argument) => Result, argument?: Argument): Promise<Awaited<Result>>
  close(): Promise<void>
}

export interface WebKit {
  newPage(): Promise<WebKitPage>
  close(): Promise<void>
}

type Send = <Value = void>(method: string, path: string, body?: object) => Promise<Value>

const START_TIMEOUT_MS = 60_000
const SCRIPT_TIMEOUT_MS = 120_000

/** Its storage is in memory, as in Safari's private mode. */
export async function launchWebKit(): Promise<WebKit> {
  // WebKitGTK has no headless mode.
  const display = await startProcess(programPath('xvfb'), ['-displayfd', '1', '-nolisten', 'tcp'], {
    ready: /^(\d+)\n/m,
  })
  const port = await freePort()
  const env = { ...process.env, DISPLAY: `:${display.announced}`, WEBKIT_DISABLE_COMPOSITING_MODE: '1' }
  const driver = spawn(programPath('webkit2gtk-driver'), [`--port=${port}`], { env, stdio: 'ignore' })
  const exited = once(driver, 'exit')
  const stop = async (): Promise<void> => {
    driver.kill()
    await Promise.all([exited, display.stop()])
  }
  try {
    const session = await openSession(`http://127.0.0.1:${port}`)
    const inWindow = takeTurns(session)
    // The first window stays blank and open, since the session ends with its last one.
    const first = await session<string>('GET', '/window')
    return {
      async newPage() {
        const { handle } = await inWindow(first)<{ handle: string }>('POST', '/window/new', { type: 'window' })
        return pageOf(inWindow(handle))
      },
      close: () => session('DELETE', '').finally(stop),
    }
  } catch (error) {
    await stop()
    throw error
  }
}

function sendTo(base: string): Send {
  return async (method, path, body) => {
    const response = await fetch(base + path, { method, body: body && JSON.stringify(body) })
    const { value } = await response.json()
    if (!response.ok) throw new Error(`WebKit refused ${method} ${path}: ${value.error}. ${value.message}`)
    return value
  }
}

async function openSession(url: string): Promise<Send> {
  const driver = sendTo(url)
  const signal = AbortSignal.timeout(START_TIMEOUT_MS)
  const isReady = (): Promise<boolean> =>
    driver<{ ready: boolean }>('GET', '/status').then(
      ({ ready }) => ready,
      () => false,
    )
  while (!(await isReady())) await sleep(50, undefined, { signal })
  const capabilities = { alwaysMatch: { timeouts: { script: SCRIPT_TIMEOUT_MS } } }
  const { sessionId } = await driver<{ sessionId: string }>('POST', '/session', { capabilities })
  return sendTo(`${url}/session/${sessionId}`)
}

/** A session has one current window, so the commands of different windows wait for each other. */
function takeTurns(session: Send): (handle: string) => Send {
  let last: Promise<unknown> = Promise.resolve()
  return (handle) =>
    <Value>(method: string, path: string, body?: object) => {
      const result = last
        .then(() => session('POST', '/window', { handle }))
        .then(() => session<Value>(method, path, body))
      last = result.catch(() => {})
      return result
    }
}

function pageOf(send: Send): WebKitPage {
  return {
    goto: (url) => send('POST', '/url', { url }),
    reload: () => send('POST', '/refresh', {}),
    async evaluate(script, argument) {
      const call = `return (async () => JSON.stringify([await (${script})(...arguments)]))()`
      const args = argument === undefined ? [] : [argument]
      return JSON.parse(await send<string>('POST', '/execute/sync', { script: call, args }))[0]
    },
    close: () => send('DELETE', '/window'),
  }
}
