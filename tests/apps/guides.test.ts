// Follows each guide with its own files and commands, in Next.js and Chromium, against the real server.
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { createClient } from 'paperclip-client'
import { signToken } from 'paperclip-client/token'
import { afterAll, beforeAll, beforeEach, expect, onTestFinished, test } from 'vitest'
import { startProcess } from '../../scripts/lib/process'
import { launchChromium, removeDir, startRedis } from '../support'
import { stoppedLater } from '../support/fixtures'
import { startIdentityProvider } from '../support/identity-provider'
import { startAsgiWorker, WORKER_ENV } from '../support/workers'
import { buildGuideApp, replaceAll } from './guide-app'

const SENTENCE = 'Lanterns light the harbour.'
const MEASURED = 'a.txt has 27 bytes. b.txt has 27 bytes.'
let redis, app, browser

beforeAll(async () => {
  redis = await startRedis()
  app = await buildGuideApp(redis.url)
  browser = await launchChromium()
})
beforeEach(() => app.reset())
afterAll(async () => {
  await Promise.all([redis?.stop(), browser?.close()])
  if (app) removeDir(app.dir)
})

const startServer = (command, env) => stoppedLater(app.startServer(command, env), 'SIGKILL')
const startNext = () => stoppedLater(app.startNext(), 'SIGKILL')

/** Starts the server as the guide `serverOf` says, then the app, and opens the guide's page. */
async function follow(guide, serverOf = guide) {
  const [command] = app.serverCommands(serverOf, guide)
  const server = await startServer(command)
  const next = await startNext()
  return { command, server, next, page: await open(guide) }
}

async function newPage() {
  const page = await browser.newPage()
  onTestFinished(() => page.close())
  page.setDefaultTimeout(120_000)
  return page
}

async function open(path) {
  const page = await newPage()
  await page.goto(`${app.url}/${path}`)
  // React marks an element once it has hydrated it.
  await page.waitForFunction(() => Object.keys(document.querySelector('main')).length > 0)
  return page
}

function pick(page, names) {
  const files = names.map((name) => ({ name, mimeType: 'text/plain', buffer: Buffer.from(SENTENCE) }))
  return page.locator('input').setInputFiles(files)
}

const hasProgressed = (page) => page.waitForFunction(() => document.querySelector('progress').value > 0)
const hasCompleted = (page) => page.getByRole('status').getByText('completed').waitFor()
const shows = (page, text) => page.getByText(text, { exact: true }).waitFor()
const secret = (name) => new RegExp(`${name}=(.*)`).exec(readFileSync(join(app.dir, '.env.local'), 'utf8'))[1]

function clientOf(sub, key) {
  const headers = async () => ({ authorization: `Bearer ${await signToken({ sub }, key)}` })
  const client = createClient({ baseUrl: app.serverUrl, headers })
  onTestFinished(() => client.dispose())
  return client
}

test('your first job carries on after a reload', async () => {
  const { page } = await follow('first-job')
  await pick(page, ['a.txt'])
  await hasProgressed(page)
  await page.reload()
  await hasCompleted(page)

  await shows(page, SENTENCE)
  expect(JSON.parse(await page.textContent('pre'))).toContainEqual({ term: 'lanterns', count: 1 })
})

test('a long job goes on from its last step when the app is restarted', async () => {
  const { page, next } = await follow('long-jobs')
  await pick(page, ['a.txt', 'b.txt'])
  // Progress rises only once the first step is stored.
  await hasProgressed(page)
  await next.stop('SIGKILL')
  await startNext()
  await hasCompleted(page)

  await shows(page, MEASURED)
})

test('the long job runs in Python', async () => {
  const [command] = app.serverCommands('long-jobs')
  const worker = await stoppedLater(startAsgiWorker(app.dir, 'worker:app'))
  const replacements = {
    [`${app.url}/long-jobs/api/jobs`]: worker.url,
    '$(openssl rand -hex 32)': WORKER_ENV.PAPERCLIP_UPSTREAM_KEY,
  }
  await startServer(replaceAll(command, replacements))
  await startNext()
  const page = await open('long-jobs')
  await pick(page, ['a.txt', 'b.txt'])
  await hasCompleted(page)

  await shows(page, MEASURED)
})

test('an approval waits through a restart of the app and the server', async () => {
  const { page, command, server, next } = await follow('approvals', 'long-jobs')
  await page.getByRole('button', { name: 'Write' }).click()
  await shows(page, 'Send the report?')
  await Promise.all([server.stop('SIGKILL'), next.stop('SIGKILL')])
  await startServer(command)
  await startNext()
  await page.reload()
  await page.getByRole('button', { name: 'Yes' }).click()

  await shows(page, 'Here is a report on tides. It has been sent.')
})

test("a job runs in the queue's worker", async () => {
  const { page } = await follow('queues', 'long-jobs')
  await pick(page, ['a.txt', 'b.txt'])
  // The worker prints nothing of its own to wait for.
  const args = ['--import', 'data:text/javascript,console.log("started")', 'worker.mjs']
  await stoppedLater(startProcess(process.execPath, args, { cwd: app.dir, ready: /started/ }), 'SIGKILL')
  await hasCompleted(page)

  await shows(page, 'The queue has read a.txt. The queue has read b.txt.')
})

test("with logins, a job is its owner's alone until it is shared", async () => {
  const { page, server } = await follow('logins')
  const started = page.waitForRequest('**/clip/start*')
  await pick(page, ['a.txt'])
  await hasCompleted(page)

  const { clip_id } = (await started).postDataJSON()
  const readAs = (user) => clientOf(user, secret('PAPERCLIP_JWT_SECRET')).clip(clip_id).done
  expect((await readAs('ana')).text).toContain(SENTENCE)
  expect((await readAs('someone-else')).error.code).toBe('CLIP_NOT_FOUND')

  // Each page is a browser of its own, with an empty cache.
  const otherDevice = await newPage()
  await otherDevice.goto(`${app.url}/logins/jobs`)
  await otherDevice.getByText('completed').getByRole('link', { name: 'Share' }).click()
  await otherDevice.waitForURL('**/guest?*')
  const guest = await newPage()
  await guest.route('**/api/token', (route) => route.fulfill({ status: 401 }))
  await guest.goto(otherDevice.url())
  await shows(guest, SENTENCE)

  await page.goto(`${app.url}/logins/jobs`)
  const share = page.getByRole('link', { name: 'Share' })
  await share.waitFor()
  await server.stop('SIGKILL')
  await page.locator('main').getByRole('alert').waitFor()
  expect(await share.count()).toBe(1)
})

test("an identity provider's token runs a job", async () => {
  const provider = await stoppedLater(startIdentityProvider())
  const [, command] = app.serverCommands('logins')
  await startServer(replaceAll(command, { 'https://login.example.com/': provider.issuer, 'my-app': provider.audience }))
  const client = createClient({
    baseUrl: app.serverUrl,
    headers: { authorization: `Bearer ${provider.token({ sub: 'ana' })}` },
  })
  onTestFinished(() => client.dispose())

  const { text } = await client.startClip({ model: 'analyzer', messages: [{ role: 'user', content: SENTENCE }] }).done
  expect(text).toContain(SENTENCE)
})

test('a result opens with the app and the server stopped', async () => {
  const { page, server, next } = await follow('offline', 'first-job')
  await pick(page, ['a.txt'])
  await hasCompleted(page)
  const openResult = async () => {
    await page.getByRole('button', { name: 'a.txt completed' }).click()
    await shows(page, SENTENCE)
  }
  await page.goto(`${app.url}/offline/history`)
  await page.evaluate(() => navigator.serviceWorker.ready)
  await page.reload()
  await openResult()
  const notStored = async () => {
    const scripts = performance.getEntriesByType('resource').filter(({ name }) => name.includes('/_next/static/'))
    const urls = [location.href, ...scripts.map(({ name }) => name)]
    return (
      await Promise.all(urls.map(async (url) => ((await caches.match(url, { ignoreVary: true })) ? [] : url)))
    ).flat()
  }
  await expect.poll(() => page.evaluate(notStored)).toEqual([])

  await Promise.all([server.stop('SIGKILL'), next.stop('SIGKILL')])
  await page.reload()
  await openResult()
})

const KEY = 'a secret of thirty-two bytes or more'

/** The guide to deploying's commands, with places that exist here, and a way to run one of them as a server. */
async function deployment() {
  const worker = await stoppedLater(startAsgiWorker(app.dir, 'worker:app'))
  const places = {
    [`${app.url}/deploying/api/jobs`]: worker.url,
    '/var/lib/paperclip': 'paperclip-data',
    '/backups/monday': 'backup',
    '0.0.0.0': '127.0.0.1',
    'redis://redis.internal:6379': `${redis.url}/1`,
    's3://bucket/paperclip': 'paperclip-data',
  }
  const [oneMachine, severalMachines, backup] = app.serverCommands('deploying').map((each) => replaceAll(each, places))
  const env = {
    ...WORKER_ENV,
    PAPERCLIP_JWT_SECRET: KEY,
    PAPERCLIP_UPSTREAM: worker.url,
    PAPERCLIP_UPSTREAM_KIND: 'worker',
  }
  return { oneMachine, severalMachines, backup, start: (command) => startServer(command, env) }
}

const runResearch = () =>
  clientOf('ana', KEY).startClip({ model: 'research', input: {}, file_attachments: [new File([SENTENCE], 'a.txt')] })
    .done

test('one machine runs a job, and its backup has the result', async () => {
  const { oneMachine, backup, start } = await deployment()
  const server = await start(oneMachine)
  const { clipId } = await runResearch()
  await app.run(backup)
  await server.stop('SIGKILL')
  await app.run('rm -r paperclip-data && mv backup paperclip-data')
  await start(oneMachine)

  expect((await clientOf('ana', KEY).clip(clipId).done).text).toBe('a.txt has 27 bytes. ')
})

test('a node of several machines runs a job', async () => {
  const { severalMachines, start } = await deployment()
  await start(severalMachines)

  expect((await runResearch()).text).toBe('a.txt has 27 bytes. ')
})
