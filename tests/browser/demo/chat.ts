import type { Page } from 'playwright-core'
import { describe, expect, onTestFinished, test } from 'vitest'
import { button, demo, expectFitsPhone, historyRow, modelCalls, open, PHONE, restartServer, startDemo } from './rig'

const prompt = (page: Page) => page.getByRole('textbox', { name: 'Message' })
const answers = (page: Page) => page.locator('[data-role=assistant] > .markdown').allInnerTexts()

async function openChat(options = {}) {
  const page = await open(`${demo.demoUrl}#/ask`, options)
  await page.getByRole('textbox', { name: 'Model' }).fill('geographer')
  return page
}

/** Resolves with the model's side of the call that `action` leads to. */
async function nextCall(action: () => Promise<unknown>) {
  const before = modelCalls.length
  await action()
  await expect.poll(() => modelCalls.length).toBe(before + 1)
  const { body, response } = modelCalls.at(-1)
  const send = (choice) => response.write(`data: ${JSON.stringify({ choices: [choice] })}\n\n`)
  function finish(reason = 'stop') {
    send({ delta: {}, finish_reason: reason })
    response.end('data: [DONE]\n\n')
  }
  return { body, response, say: (delta) => send({ delta }), finish }
}

async function ask(page: Page, text: string) {
  await prompt(page).fill(text)
  await page.getByRole('button', { name: 'Send', disabled: false }).waitFor()
  return nextCall(() => prompt(page).press('Enter'))
}

describe('the chat', () => {
  test('outlasts a reload and a restart of the server, and keeps what was typed meanwhile', async () => {
    const page = await openChat(PHONE)
    const first = await ask(page, 'Why do rivers bend?')
    expect(first.body.model).toBe('geographer')
    first.say({ reasoning_content: 'Think of erosion.' })
    first.say({ content: 'Water cuts ' })
    await expect.poll(() => answers(page)).toEqual(['Water cuts'])
    await expectFitsPhone(page)

    // A second question is not sent while the first is being answered.
    await prompt(page).fill('And the inner one?')
    await prompt(page).press('Enter')
    await page.getByRole('link', { name: 'Agents' }).click()
    await page.getByRole('link', { name: 'Ask a model' }).click()
    await page.reload()
    expect(await prompt(page).inputValue()).toBe('And the inner one?')

    await restartServer(page)
    first.say({ content: 'the outer bank.' })
    first.finish()
    await expect.poll(() => answers(page)).toEqual(['Water cuts the outer bank.'])
    expect(await page.locator('.reasoning p').textContent()).toBe('Think of erosion.')

    const second = await ask(page, 'And the inner one?')
    const history = ['Why do rivers bend?', 'Water cuts the outer bank.', 'And the inner one?']
    expect(second.body.messages.map(({ content }) => content)).toEqual(history)
    second.finish()
  })

  test('says how long a model has been silent, and leaves a running answer within reach', async () => {
    const page = await openChat()
    await page.clock.install()
    const call = await ask(page, 'Think hard.')
    await page.getByText(/Waiting for the model|sent nothing/).waitFor()
    await page.clock.fastForward(6000)
    await page.getByText('The model has sent nothing for').waitFor()

    await button(page, 'New chat').click()
    await historyRow(page, 'Think hard.').filter({ hasText: 'answering' }).getByRole('button').click()
    call.say({ content: 'Hm' })
    await expect.poll(() => answers(page)).toEqual(['Hm'])
    await button(page, 'Stop').dblclick()
    await expect.poll(() => call.response.destroyed).toBe(true)
    expect(await answers(page)).toEqual(['Hm'])
  })

  test('explains a failure in plain words, can be retried, and does not pass a cut answer for a whole one', async () => {
    const page = await openChat()
    const refused = await ask(page, 'Hello?')
    refused.response.writeHead(404).end('{"error":{"message":"upstream has no such model"}}')
    const sentences = () => page.getByRole('alert').locator('p').allTextContents()
    await expect.poll(sentences).toEqual(['There is no model of that name.', 'Check its spelling.'])

    await page.getByRole('textbox', { name: 'Model' }).fill(' ')
    await button(page, 'Retry').click()
    await page.locator('input:focus:invalid').waitFor()
    await page.getByRole('textbox', { name: 'Model' }).fill('greeter')
    const retried = await nextCall(() => button(page, 'Retry').click())
    expect(retried.body.model).toBe('greeter')
    retried.say({ content: 'Hello.' })
    retried.finish('length')
    await expect.poll(sentences).toContain('The answer reached the length limit of its model.')
    expect(await answers(page)).toEqual(['Hello.'])
  })

  test("formats a model's Markdown, and takes no HTML, image or script link from it", async () => {
    const page = await openChat()
    const call = await ask(page, 'Show **me**.')
    call.say({ content: `**Bold** <i>x</i> ![y](${demo.demoUrl}icon.svg) [z](javascript:void(0))` })
    call.finish()
    await expect.poll(() => answers(page)).toEqual(['Bold <i>x</i> !y [z](javascript:void(0))'])
    const tags = await page.locator('.message p *').evaluateAll((elements) => elements.map(({ tagName }) => tagName))
    expect(tags).toEqual(['STRONG', 'A'])
  })

  test('leaves the other pages working when its code cannot be loaded', async () => {
    const page = await open(demo.demoUrl, { serviceWorkers: 'block' })
    await page.route('**/ask-page-*.js', (route) => route.abort())
    await page.getByRole('link', { name: 'Ask a model' }).click()
    await page.getByText('The chat could not be loaded.').waitFor()
    await page.getByRole('link', { name: 'Analyze' }).click()
    await button(page, 'Use the sample').waitFor()
  })

  test('says how to connect a model when there is none', async () => {
    const bare = await startDemo('no-model')
    onTestFinished(bare.stop)
    const page = await open(`${bare.demoUrl}#/ask`, PHONE)
    await page.getByText('PAPERCLIP_UPSTREAM_KIND=anthropic npm start').waitFor()
    await expectFitsPhone(page)
  })
})
