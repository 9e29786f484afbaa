import { readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { json } from 'node:stream/consumers'
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest'
import { chatExampleDir, chatExampleEnv, chatServerArgs } from '../../scripts/lib/chat-example'
import { startNext } from '../../scripts/lib/next-example'
import { runIn } from '../../scripts/lib/package'
import { codeBlocksIn } from '../../scripts/lib/snippets'
import { collectProblems, freePort, launchChromium, removeDir, serve, startServer } from '../support'
import { freshApp } from './app'

const env = { ...chatExampleEnv(), NODE_ENV: undefined }
/** What the model has been asked in this test. Each waits for the test to answer it. */
const asked = []
let dir, url, model, server, app, browser

async function takeQuestion(request, response) {
  const send = (delta, finish_reason) =>
    response.write(`data: ${JSON.stringify({ choices: [{ delta, finish_reason }] })}\n\n`)
  const end = (delta, reason) => send(delta, reason) + response.end('data: [DONE]\n\n')
  const { messages } = await json(request)
  response.writeHead(200, { 'content-type': 'text/event-stream' })
  asked.push({
    last: messages.at(-1),
    isClosed: () => response.closed,
    say: (content) => send({ content }),
    finish: (content) => end({ content }, 'stop'),
    callTool: (name, input) =>
      end({ tool_calls: [{ index: 0, id: name, function: { name, arguments: JSON.stringify(input) } }] }, 'tool_calls'),
  })
}

const question = (number) => vi.waitUntil(() => asked[number], { timeout: 120_000 })

beforeAll(async () => {
  dir = await freshApp(chatExampleDir)
  url = `http://127.0.0.1:${await freePort()}`
  model = await serve(takeQuestion)
  server = await startServer({ args: chatServerArgs(url), env })
  Object.assign(env, { PAPERCLIP_URL: server.url, MODEL_URL: model.url })
  await runIn(dir, ['npm', 'run', 'build'], env)
  app = await startNext(dir, ['start'], url, env)
  browser = await launchChromium()
})

afterAll(async () => {
  await Promise.all([app?.stop('SIGKILL'), model?.stop(), server?.stop(), browser?.close()])
  if (dir) removeDir(dir)
})

/** A browser of its own, signed in to a new chat. */
async function device(account) {
  const context = await browser.newContext({ timezoneId: 'Europe/Lisbon' })
  context.setDefaultTimeout(120_000)
  const page = await context.newPage()
  const problems = collectProblems(page)
  onTestFinished(async () => {
    await context.close()
    asked.length = 0
    // A page that reloads while it erases an earlier turn erases that again, and Chromium logs the 404.
    expect(problems.filter((problem) => !problem.startsWith('Failed to load resource'))).toEqual([])
  })
  await page.goto(url)
  await page.getByLabel('Account').fill(account)
  await page.getByLabel('Password').fill(env.EXAMPLE_PASSWORD)
  await click(page, 'Sign in')
  await page.getByLabel('Message').waitFor()
  return page
}

const click = (page, name) => page.getByRole('button', { name }).click()
const reads = (page, lines) => expect.poll(() => page.locator('main p').allTextContents()).toEqual(lines)

async function send(page, text) {
  await page.getByLabel('Message').fill(text)
  await click(page, 'Send')
}

test('an answer outlasts a reload, a second device follows it, and Stop reaches the model', async () => {
  const [page, phone, stranger] = [await device('ana'), await device('ana'), await device('ben')]
  await Promise.all([phone.goto(page.url()), stranger.goto(page.url())])
  await send(page, 'Count.')
  const answer = await question(0)
  answer.say('One')
  await reads(page, ['Count.', 'One'])
  await page.reload()
  answer.say(', two')
  await Promise.all([page, phone].map((each) => reads(each, ['Count.', 'One, two'])))

  await click(page, 'Stop')
  await expect.poll(answer.isClosed).toBe(true)
  await click(phone, 'Regenerate')
  ;(await question(1)).finish('1, 2, 3')
  await Promise.all([page, phone].map((each) => reads(each, ['Count.', '1, 2, 3'])))
  await reads(stranger, [])
  expect(asked).toHaveLength(2)
})

test('a server tool, a client tool and an approval each run once, across reloads', async () => {
  const page = await device('ana')
  await send(page, 'Use your tools.')
  ;(await question(0)).callTool('countWords', { text: 'one two three' })
  ;(await question(1)).callTool('getTimeZone', {})
  expect((await question(2)).last).toMatchObject({ role: 'tool', content: 'Europe/Lisbon' })
  await page.reload()
  asked[2].callTool('sendFeedback', { text: 'Nice.' })
  await page.getByRole('button', { name: 'Allow' }).waitFor()
  await page.reload()
  await click(page, 'Allow')
  ;(await question(3)).finish('Done.')

  const lines = ['Use your tools.', 'countWords: 3', 'getTimeZone: Europe/Lisbon', 'sendFeedback: Sent.', 'Done.']
  await reads(page, lines)
  await page.reload()
  await reads(page, lines)
  await expect.poll(() => app.output().match(/Feedback: .*/g)).toEqual(['Feedback: {"user":"ana","text":"Nice."}'])
  expect(asked).toHaveLength(4)
})

test("the route refuses a lapsed login in its own words, and signing out erases the browser's copy", async () => {
  const page = await device('ana')
  await page.context().clearCookies({ name: 'session' })
  await send(page, 'Hello?')
  await reads(page, ['Hello?', 'Please sign in again.'])
  await click(page, 'Sign out')
  await page.getByLabel('Account').waitFor()
  expect(await page.evaluate(() => Object.keys(localStorage))).toEqual([])
})

/** The lines of a part of a diff, without those that have this sign. */
const without = (sign, hunk) => hunk.replace(new RegExp(`^\\${sign}.*\\n`, 'gm'), '').replace(/^./gm, '')

// This changes the app's source, so it comes last.
test("undoing the guide's diff leaves a useChat app that compiles and has no Paperclip in it", async () => {
  const diffs = codeBlocksIn('docs/guides/existing-chat.md').filter(({ language }) => language === 'diff')
  expect(diffs.map(({ path }) => path)).not.toContain('app/api/chat/route.ts')
  for (const { path, code } of diffs) {
    let source = readFileSync(join(dir, path), 'utf8')
    for (const hunk of code.split('@@\n')) {
      expect(source).toContain(without('-', hunk))
      source = source.replace(without('-', hunk), () => without('+', hunk))
    }
    writeFileSync(join(dir, path), source)
  }
  const inFolder = (folder) => readdirSync(join(dir, folder), { recursive: true }).map((file) => join(folder, file))
  const sources = ['next.config.ts', ...['app', 'components', 'lib'].flatMap(inFolder)].filter((file) =>
    /\.tsx?$/.test(file),
  )
  expect(sources.filter((file) => /paperclip/i.test(readFileSync(join(dir, file), 'utf8')))).toEqual([])
  await runIn(dir, ['npx', 'tsc', '--noEmit'])
})

test('a program without React can use the transport', async () => {
  const hook = `export function resolve(name, context, next) {
    if (/^(react|@ai-sdk\\/react)$/.test(name)) throw new Error('It is not installed.')
    return next(name, context)
  }`
  const script = `import { register } from 'node:module'
    register(${JSON.stringify(`data:text/javascript,${encodeURIComponent(hook)}`)})
    for (const name of ['ai-sdk', 'ai-sdk/core']) console.log(typeof (await import('paperclip-client/' + name)).createChatTransport)`
  expect(await runIn(dir, ['node', '--input-type=module', '--eval', script])).toContain('function\nfunction\n')
})
