import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, onTestFinished, test } from 'vitest'
import { ANALYST, NOTIFIER, WATCHER } from '../../../examples/agents/contract'
import { launch } from '../../../examples/agents/launch'
import { removeDir, serve, tempDir } from '../../support'
import { demo, expectFitsPhone, open, PHONE, readReport, shows, toggle } from './rig'

describe('the agents page', () => {
  test('says that there are no results only once the server has said so', async () => {
    const page = await open()
    await toggle(page, 'Cut the connection').check()
    await page.getByRole('link', { name: 'Agents' }).click()
    await page.getByText('The results need a connection to load.').waitFor()
    await shows(page, ANALYST, 'unknown')
    expect(await page.getByText('No document has been analyzed').count()).toBe(0)
    await toggle(page, 'Cut the connection').uncheck()
    await page.getByText('No document has been analyzed').waitFor()
  })

  test("shows the example's states, events and results", async () => {
    const inbox = tempDir('inbox')
    const webhook = await serve((_request, response) => response.end())
    const login = { PAPERCLIP_URL: demo.serverUrl, PAPERCLIP_TOKEN: await demo.logins.agentToken() }
    const settings = { ...login, INBOX: inbox, WEBHOOK_URL: webhook.url }
    const agents = await Promise.all([ANALYST, NOTIFIER, WATCHER].map((id) => launch(id, settings)))
    onTestFinished(async () => {
      await Promise.all([webhook.stop(), ...agents.map((agent) => agent.stop('SIGKILL'))])
      removeDir(inbox)
    })
    const page = await open(`${demo.demoUrl}#/agents`, PHONE)
    for (const id of [ANALYST, WATCHER, NOTIFIER]) await shows(page, id, 'ready')

    writeFileSync(join(inbox, 'memo.txt'), 'Otters')
    await page.locator('.event', { hasText: 'analysis_ready' }).waitFor()
    await shows(page, NOTIFIER, 'done')
    const result = await page.locator('.result').first().textContent()
    expect(result).toMatch(/1 word · otters.*waited \d.* → analyst \d/)
    await expectFitsPhone(page)

    await Promise.all([agents[0].stop('SIGKILL'), agents[1].stop('SIGTERM')])
    await shows(page, ANALYST, 'failed')
    await shows(page, NOTIFIER, 'stopped')
    await page.getByRole('link', { name: 'memo.txt' }).first().click()
    expect((await readReport(page)).index).toEqual([['otters', 1]])
  })
})
