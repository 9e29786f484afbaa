import { cpSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { createClient } from 'paperclip-client'
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest'
import { exampleDir, exampleEnv, serverArgs, startNext, startWorker } from '../../scripts/lib/next-example'
import { runIn } from '../../scripts/lib/package'
import { snippetsIn } from '../../scripts/lib/snippets'
import { collectProblems, freePort, launchChromium, removeDir, startServer } from '../support'
import { stoppedLater } from '../support/fixtures'
import { startProbe, stepsOutOfTurn, workerArgs } from '../support/workers'
import { freshApp, wasmProbe } from './app'

const env = { ...exampleEnv(), WORKER_PAUSE_SECONDS: '0.1', NODE_ENV: undefined }
const SMALL_RESULT = 'The column “größe”, over 3 rows. Its 3 numbers have a mean of 3.00.'
let dir, url, worker, server, openServer, browser

beforeAll(async () => {
  dir = await freshApp(exampleDir)
  url = `http://127.0.0.1:${await freePort()}`
  worker = await startWorker(env)
  server = await startServer({ args: serverArgs(worker.announced, url), env })
  env.PAPERCLIP_URL = server.url
  browser = await launchChromium()

  // The README's page, word for word but for the port, with the server that the README starts.
  openServer = await startServer({ args: ['--allow-origin', url] })
  const { code } = snippetsIn('README.md').find(({ code }) => code.includes('export default'))
  mkdirSync(join(dir, 'app/readme'))
  writeFileSync(join(dir, 'app/readme/page.tsx'), code.replace('http://127.0.0.1:8787', openServer.url))
  cpSync(join(import.meta.dirname, 'jobs-route.ts'), join(dir, 'app/api/jobs/route.ts'))
})

afterAll(async () => {
  await Promise.all([worker?.stop(), server?.stop(), openServer?.stop(), browser?.close()])
  if (dir) removeDir(dir)
})

async function signIn(page, account, password = env.EXAMPLE_PASSWORD) {
  await page.getByLabel('Account').fill(account)
  await page.getByLabel('Password').fill(password)
  await page.getByRole('button', { name: 'Sign in' }).click()
}

/** A browser of its own, signed in. */
async function device(account, address = url) {
  const context = await browser.newContext()
  onTestFinished(() => context.close())
  context.setDefaultTimeout(120_000)
  const page = await context.newPage()
  const problems = collectProblems(page)
  await page.goto(address)
  await signIn(page, account)
  await page.getByText(`Signed in as ${account}`).waitFor()
  return { page, problems }
}

/** As a spreadsheet saves it: a BOM, semicolons and CRLF. */
async function reportSmallFile(page) {
  const buffer = Buffer.from('\uFEFFname;größe\r\na;1\r\nb;2\r\nc;6\r\n')
  const chooser = page.waitForEvent('filechooser')
  await page.getByText('Choose a CSV file').click()
  await (await chooser).setFiles({ name: 'small.csv', mimeType: 'text/csv', buffer })
  await page.getByText(SMALL_RESULT).waitFor()
}

const status = (page, text) => page.getByRole('status').getByText(text).waitFor()
const pastReports = (page) => page.getByRole('navigation').getByRole('link').allTextContents()
const table = (page) => page.locator('tbody tr').allInnerTexts()

describe.each([
  ['dev', '--turbopack'],
  ['dev', '--webpack'],
  ['build', '--webpack'],
  ['build', '--turbopack'],
])('next %s %s', (command, bundler) => {
  let probe, next
  const start = async () => {
    next = await startNext(dir, command === 'dev' ? ['dev', bundler] : ['start'], url, { ...env, ...probe.env })
  }

  beforeAll(async () => {
    probe = wasmProbe(dir, command + bundler)
    removeDir(join(dir, '.next'))
    if (command === 'build') {
      expect(await runIn(dir, ['npx', 'next', 'build', bundler], { ...env, ...probe.env })).not.toMatch(/warning/i)
      expect(readFileSync(join(dir, '.next/server/app/readme.html'), 'utf8')).toContain('idle')
    }
    await start()
    return () => next.stop()
  })

  test('runs a clip and hydrates cleanly, and the server never loads the module', async () => {
    const { page, problems } = await device('sales')
    await reportSmallFile(page)
    await page.reload()
    await page.getByText(SMALL_RESULT).waitFor()

    expect(problems).toEqual([])
    expect(probe.loaded()).toBe(false)
  })

  test("the README's page runs a job that survives a reload", async () => {
    const page = await browser.newPage()
    onTestFinished(() => page.close())
    page.setDefaultTimeout(120_000)
    const problems = collectProblems(page)
    await page.goto(`${url}/readme`)
    // React marks an element once it has hydrated it.
    await page.waitForFunction(() => Object.keys(document.querySelector('input')).length > 0)
    const buffer = Buffer.from('Lanterns light the harbour.')
    await page.locator('input').setInputFiles({ name: 'a.txt', mimeType: 'text/plain', buffer })
    await page.waitForFunction(() => document.querySelector('progress').value > 0)
    await page.reload()
    await page.getByText('completed').waitFor()

    expect(await page.textContent('main p')).toContain(String(buffer))
    expect(problems).toEqual([])
  })

  // What the example does is the same under every bundler, so it is tried under the default one.
  if (command !== 'build' || bundler !== '--turbopack') return

  test('a large upload shows progress, and its growing report survives a reload and opens elsewhere', async () => {
    const { page } = await device('sales')
    let release
    const held = new Promise((resolve) => (release = resolve))
    await page.route('**/files/*/1', (route) => held.then(() => route.continue()))
    await page.getByRole('button', { name: 'Use a sample' }).click()
    await expect.poll(() => page.getByLabel('Uploading').evaluate((bar) => bar.position)).toBeGreaterThan(0.5)
    release()

    await page.locator('tbody tr').first().waitFor()
    await page.reload()
    const second = await device('sales', page.url())
    for (const each of [page, second.page]) {
      await status(each, 'completed')
      expect(await each.locator('svg circle').count()).toBe(20)
    }
    expect((await table(page)).at(-1)).toContain('285,001–300,000')
    expect(await table(second.page)).toEqual(await table(page))
  })

  test("a switch of account shows nothing of the other's, and signing out erases", async () => {
    const { page } = await device('sales')
    await reportSmallFile(page)
    await expect.poll(() => pastReports(page)).toEqual(['small.csv completed'])

    const link = page.url()
    await page.getByRole('button', { name: 'Switch account' }).click()
    await signIn(page, 'support', 'a wrong password')
    await page.getByText('Wrong account or password.').waitFor()
    await signIn(page, 'support')
    await page.getByText('Signed in as support').waitFor()
    expect([await pastReports(page), await table(page)]).toEqual([[], []])
    await page.goto(link)
    await status(page, 'error')
    expect(await table(page)).toEqual([])

    await page.getByRole('button', { name: 'Switch account' }).click()
    await signIn(page, 'sales')
    await expect.poll(() => pastReports(page)).toEqual(['small.csv completed'])

    await page.getByRole('button', { name: 'Sign out' }).click()
    await page.locator('.welcome').waitFor()
    await signIn(page, 'sales')
    await reportSmallFile(page)
    await expect.poll(() => pastReports(page)).toEqual(['small.csv completed'])
  })

  test("a job ten times as long as its function's time limit finishes, step by step", async () => {
    const [limitMs, stepMs, steps] = [1500, 250, 60]
    const calls = await stoppedLater(startProbe())
    const { PAPERCLIP_UPSTREAM_KEY } = env
    const jobs = await stoppedLater(
      startServer({ args: workerArgs(`${url}/api/jobs`), env: { PAPERCLIP_UPSTREAM_KEY } }),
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
      await next.stop('SIGKILL')
      await start()
    }

    const numbers = Array.from({ length: steps }, (_, number) => number)
    const result = numbers.reduce((sum, number) => sum + number)
    expect(await handle.done).toMatchObject({ status: 'completed', text: `${numbers.join(' ')} `, result })
    expect(stepsOutOfTurn(calls.visits)).toEqual([])
    expect(new Set(calls.visits.map(({ pid }) => pid)).size).toBeGreaterThan(1)
  })

  test('a past report opens with the app and the server out of reach', async () => {
    const { page } = await device('sales')
    await reportSmallFile(page)
    await expect.poll(() => pastReports(page)).toEqual(['small.csv completed'])
    await page.evaluate(() => navigator.serviceWorker.ready)
    const notKept = async () => {
      const scripts = performance.getEntriesByType('resource').filter(({ name }) => name.includes('/_next/static/'))
      const urls = ['/', ...scripts.map(({ name }) => name)]
      return (await Promise.all(urls.map(async (url) => ((await caches.match(url)) ? [] : url)))).flat()
    }
    await expect.poll(() => page.evaluate(notKept)).toEqual([])

    await next.stop('SIGKILL')
    onTestFinished(start)
    await page.goto(url)
    await page.getByRole('link', { name: 'small.csv' }).click()
    await page.getByText(SMALL_RESULT).waitFor()
    expect(await table(page)).toHaveLength(3)
  })
})
