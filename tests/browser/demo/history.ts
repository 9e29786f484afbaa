import { describe, expect, test } from 'vitest'
import { generateDocument } from './document'
import { analyzeAtOnce, behindNetwork, button, demo, expectFitsPhone, focusedText, historyRow } from './rig'
import { keptOffline, open, PHONE, readReport, shows, start } from './rig'

describe('the history', () => {
  test.for(['refusing', 'hanging'] as const)('opens with its reports when the network is %s', async (trouble) => {
    const network = await behindNetwork()
    const page = await open(network.url)
    const [older, newer] = [`older ${trouble}.txt`, `newer ${trouble}.txt`]
    const reports = []
    for (const [seed, name] of [older, newer].entries()) {
      reports.push(await analyzeAtOnce(page, name, generateDocument(seed, 2000).buffer))
      // A pin resolves once the report is stored.
      await button(page, `Pin ${name}`).click()
      await page.getByRole('button', { name: `Pin ${name}`, pressed: true }).waitFor()
    }
    await keptOffline(page)

    network.break(trouble)
    const offline = await page.context().newPage()
    await offline.goto(network.url)
    expect(await readReport(offline)).toEqual(reports[1])
    await historyRow(offline, older).getByRole('link').click()
    await offline.getByRole('heading', { name: older }).waitFor()
    expect(await readReport(offline)).toEqual(reports[0])
  })

  test('removes one report, in every browser, and only after asking', async () => {
    const [page, other] = await Promise.all([open(demo.demoUrl, PHONE), open()])
    const unwanted = 'unwanted, with a name far too long to fit on one line of a phone.txt'
    for (const name of ['kept.txt', unwanted]) await analyzeAtOnce(page, name, 'Otters hunt eels.')
    await historyRow(other, unwanted).waitFor()
    await button(other, 'Pin kept.txt').click()
    await other.getByRole('button', { name: 'Pin kept.txt', pressed: true }).waitFor()

    await button(page, `Remove ${unwanted}`).dblclick()
    // The second click of a double click may land on the dialog's own button.
    await button(page, 'Remove').dispatchEvent('click', { detail: 2 })
    await expectFitsPhone(page)
    expect(await page.getByRole('dialog').evaluate((dialog) => dialog.scrollWidth - dialog.clientWidth)).toBe(0)
    await button(page, 'Keep it').press('Enter')
    expect(await page.locator(':focus').getAttribute('aria-label')).toBe(`Remove ${unwanted}`)

    await page.keyboard.press('Enter')
    await button(page, 'Remove').press('Enter')
    await expect.poll(() => focusedText(page)).toBe('History')
    for (const browser of [page, other]) {
      await historyRow(browser, unwanted).waitFor({ state: 'detached' })
      await historyRow(browser, 'kept.txt').waitFor()
    }

    async function removeKept(browser) {
      await button(browser, 'Remove kept.txt').click()
      await button(browser, 'Remove').press('Enter')
      await historyRow(browser, 'kept.txt').waitFor({ state: 'detached' })
    }
    // A pinned copy outlasts the server's until it is removed too, but a link to it would be dead.
    await removeKept(page)
    await historyRow(other, 'kept.txt').getByRole('link').click()
    await button(other, 'Share').click()
    await other.getByText('The server no longer has this report').waitFor()
    await button(other, 'Close').click()
    await removeKept(other)
  })

  test("a guest with a link follows one report, and has none of its owner's controls", async () => {
    const owner = await open()
    await start(owner, 'shared.txt', 'Otters hunt eels.', { asks: true })
    await shows(owner, 'Job', 'waiting')
    await button(owner, 'Share').click()
    const link = await owner.getByRole('textbox', { name: 'Link' }).inputValue()
    await owner.keyboard.press('Escape')

    const guest = await open('about:blank')
    const ownersCalls = []
    guest.on('request', (request) => request.url().includes('/demo/') && ownersCalls.push(request.url()))
    await guest.goto(link)
    await guest.getByRole('heading', { name: 'shared.txt' }).waitFor()
    await shows(guest, 'Job', 'waiting')
    expect(await guest.getByRole('button').count()).toBe(0)
    await button(owner, 'eels').click()
    expect(await readReport(guest)).toEqual(await readReport(owner))
    expect(ownersCalls).toEqual([])

    await guest.goto(link.slice(0, -5))
    await guest.getByText('This link does not open a report').waitFor()
  })
})
