import { expect, onTestFinished, test } from 'vitest'
import { collectProblems } from '../../support'
import { reportSmallFile, SMALL_RESULT } from './user'

/** What must hold under each of Next's commands and bundlers. */
export function bundlerCases(app) {
  test('runs a clip and hydrates cleanly, and the server never loads the module', async () => {
    const { page, problems } = await app.device('sales')
    await reportSmallFile(page)
    await page.reload()
    await page.getByText(SMALL_RESULT).waitFor()

    expect(problems).toEqual([])
    expect(app.probe.loaded()).toBe(false)
  })

  test("the README's page runs a job that survives a reload", async () => {
    const page = await app.browser.newPage()
    onTestFinished(() => page.close())
    page.setDefaultTimeout(120_000)
    const problems = collectProblems(page)
    await page.goto(`${app.url}/readme`)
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
}
