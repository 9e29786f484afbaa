import { execFile } from 'node:child_process'
import { readFileSync } from 'node:fs'
import type { ServerResponse } from 'node:http'
import { join } from 'node:path'
import { json } from 'node:stream/consumers'
import { promisify } from 'node:util'
import type { Page } from 'playwright-core'
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest'
import { besideExample } from '../../../examples/agents/launch'
import { root, serverBinary } from '../../../scripts/lib/paths'
import { startBackend, type Backend } from '../../../www/backend'
import { connectProvider } from '../../../www/backend/chat-job'
import { forward, launchChromium, removeDir, serve, tempDir } from '../../support'
import type { generateDocument } from './document'

export const PHONE = { viewport: { width: 360, height: 740 }, hasTouch: true }

export let demo: Backend
/** What the chat's model has been asked, each with its open answer for a test to write into. */
export const modelCalls: { body; response: ServerResponse }[] = []

let browser, model, dir

/** The backend as `npm start` runs it, with data of its own. */
export function startDemo(name: string, provider?): Promise<Backend> {
  const args = ['--data-dir', name, '--schemas', besideExample('schemas'), '--heartbeat-ms', '1000']
  const server = { binary: serverBinary('debug'), args, cwd: dir }
  return startBackend({ server, site: { dir: join(dir, 'page'), port: 0 }, secret: 's'.repeat(32), provider })
}

beforeAll(async () => {
  dir = tempDir('demo')
  // In a process of its own, as Vitest has set NODE_ENV.
  const build = [join(root, 'node_modules/vite/bin/vite.js'), 'build', 'www', '--outDir', join(dir, 'page')]
  await promisify(execFile)(process.execPath, build, { cwd: root, env: { ...process.env, NODE_ENV: 'production' } })
  model = await serve(async (request, response) => void modelCalls.push({ body: await json(request), response }))
  demo = await startDemo('data', connectProvider('openai', model.url, undefined))
  browser = await launchChromium()
})

afterAll(async () => {
  await browser?.close()
  await Promise.all([demo?.stop(), model?.stop()])
  removeDir(dir)
})

/** A page in a browser of its own, with nothing stored. */
export async function open(url = demo.demoUrl, options = {}): Promise<Page> {
  const context = await browser.newContext({ locale: 'en-US', ...options })
  onTestFinished(() => context.close())
  context.setDefaultTimeout(60_000)
  const page = await context.newPage()
  await page.goto(url)
  return page
}

/** The demo at another address, behind a network that a test can break. */
export async function behindNetwork() {
  const network = {
    state: 'up' as 'up' | 'refusing' | 'hanging',
    paths: [] as string[],
    url: '',
    break(state: 'refusing' | 'hanging') {
      network.state = state
      site.cut()
    },
  }
  const site = await serve((request, response) => {
    network.paths.push(request.url)
    if (network.state === 'up') forward(request, response, demo.demoUrl)
    if (network.state === 'refusing') response.destroy()
  })
  onTestFinished(site.stop)
  return Object.assign(network, { url: `${site.url}/` })
}

export const button = (page: Page, name: string) => page.getByRole('button', { name, exact: true })
export const toggle = (page: Page, name: string) => page.getByRole('switch', { name })
export const shows = (page: Page, badge: string, value: string) =>
  page.getByRole('status', { name: badge, exact: true }).filter({ hasText: value }).waitFor()
export const historyRow = (page: Page, title: string) => page.locator('.history li', { hasText: title })
export const focusedText = (page: Page) => page.locator(':focus').textContent()
export const keptOffline = (page: Page) => page.waitForFunction(() => navigator.serviceWorker.controller)

export async function setOptions(page: Page, { slow = false, asks = false } = {}) {
  await toggle(page, 'Slow enough to watch').setChecked(slow)
  await toggle(page, 'Ask me a question').setChecked(asks)
}

export function pick(page: Page, name: string, content: Buffer | string) {
  return page.locator('input[type=file]').setInputFiles({ name, mimeType: '', buffer: Buffer.from(content) })
}

export async function start(page: Page, name: string, content: Buffer | string, options = {}) {
  await setOptions(page, options)
  await pick(page, name, content)
  await page.getByRole('heading', { name }).waitFor()
}

export async function analyzeAtOnce(page: Page, name: string, content: Buffer | string) {
  await start(page, name, content)
  return readReport(page)
}

/** Resolves once the server has been killed and another is running. */
export async function restartServer(page: Page) {
  const answered = page.waitForResponse('**/demo/restart')
  await toggle(page, 'Restart the server').press('Space')
  expect((await answered).status()).toBe(200)
  await page.getByRole('switch', { name: 'Restart the server', checked: false }).waitFor()
}

/** Everything that a finished report shows, with the file that it downloads. */
export async function readReport(page: Page) {
  await shows(page, 'Job', 'completed')
  const downloading = page.waitForEvent('download')
  await page.getByRole('link', { name: 'word-index.csv' }).click()
  const csv = readFileSync(await (await downloading).path(), 'utf8')
  const rows = csv.trim().split('\r\n').slice(1)
  return {
    summary: await page.locator('.report .prose').textContent(),
    terms: await page.locator('.terms tbody th').allTextContents(),
    counts: await page.locator('.terms tbody td').allTextContents(),
    totals: await page.locator('.totals dd').allTextContents(),
    chart: await page.locator('.chart [role=img]').getAttribute('aria-label'),
    index: rows.map((row) => row.split(',')).map(([word, count]) => [word, Number(count)] as const),
  }
}

export function expectTrueOf(
  document: ReturnType<typeof generateDocument>,
  report: Awaited<ReturnType<typeof readReport>>,
) {
  const written = (count: number) => count.toLocaleString('en-US')
  const { counts, words, sentences } = document
  expect(report.totals.slice(0, 3)).toEqual([words, counts.size, sentences.length].map(written))

  const ranked = [...counts.values()].sort((a, b) => b - a)
  expect(report.terms).toHaveLength(Math.min(20, counts.size))
  expect(report.counts).toEqual(ranked.slice(0, report.terms.length).map(written))
  expect(report.counts).toEqual(report.terms.map((term) => written(counts.get(term))))
  const charted = report.terms.slice(0, 5).map((term) => `${term} ${counts.get(term)}`)
  expect(report.chart).toBe(`Running totals: ${charted.join(', ')}`)

  const quoted = report.summary.trim().split(/(?<=\.)\s+/)
  expect(new Set(quoted).size).toBe(quoted.length)
  expect(quoted.filter((sentence) => !sentences.includes(sentence))).toEqual([])

  expect(report.index).toHaveLength(counts.size)
  expect(new Map(report.index)).toEqual(counts)
}

/** Nothing sticks out of the screen, and a finger can hit everything that can be pressed. */
export async function expectFitsPhone(page: Page) {
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(PHONE.viewport.width)
  const tooSmall = await page.locator('a, button, input, textarea, summary').evaluateAll((controls) =>
    controls
      .map((control) => control.closest('label') ?? control)
      .filter((target) => Math.min(target.getBoundingClientRect().width, target.getBoundingClientRect().height) < 43.9)
      .map((target) => target.outerHTML),
  )
  expect(tooSmall).toEqual([])
}
