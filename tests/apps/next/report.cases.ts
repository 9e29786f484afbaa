import { readFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { newAccount, pastReports, pickFile, press, status, table } from './user'

const PHONE = { viewport: { width: 320, height: 640 }, isMobile: true }

export function reportCases(app) {
  test('a large upload shows progress, and its growing report survives a reload and opens elsewhere', async () => {
    const account = newAccount()
    const { page } = await app.device(account)
    let release
    const held = new Promise((resolve) => (release = resolve))
    await page.route('**/files/*/1', (route) => held.then(() => route.continue()))
    await page.getByRole('button', { name: 'Use a sample' }).dblclick()
    await expect.poll(() => page.getByLabel('Uploading').evaluate((bar) => bar.position)).toBeGreaterThan(0.5)
    release()

    await page.locator('tbody tr').first().waitFor()
    await page.reload()
    const second = await app.device(account, { address: page.url() })
    for (const each of [page, second.page]) {
      await status(each, 'Completed')
      expect(await each.locator('svg circle').count()).toBe(20)
    }
    expect(await page.locator('tbody tr').last().innerText()).toContain('–100,001')
    expect(await table(second.page)).toEqual(await table(page))
    await expect.poll(() => pastReports(second.page)).toEqual(['sample-readings.csv Completed'])
  })

  test('questions are answered on any device and by keyboard, and the rows left out are named', async () => {
    const account = newAccount()
    const [{ page }, phone] = [await app.device(account), await app.device(account, PHONE)]
    await pickFile(page, 'towns.csv', 'Towns\nTown;People;Area\nA;2.400;7\nB;n/a;8\nC;600;9\nTotal;3.000;24\n')
    await page.getByLabel('People, such as').check()
    await press(page, 'Continue')
    await page.getByText('Which number is “2.400”?').waitFor()

    await phone.page.getByRole('link', { name: 'towns.csv Needs your answer' }).press('Enter')
    await phone.page.getByText('Which number is “2.400”?').waitFor()
    for (const key of ['Tab', 'ArrowDown', 'Enter']) await phone.page.keyboard.press(key)

    await page.getByText('The column “People” has 2 numbers with a mean of 1,500.00.').waitFor()
    expect(await page.getByRole('listitem').allTextContents()).toEqual([
      'Outside the table: line 1',
      'Not a number: line 4',
      'A total or other summary: line 6',
    ])
    await expect.poll(() => pastReports(phone.page)).toEqual(['towns.csv Completed'])
    expect(await phone.page.locator(':focus').textContent()).toBe('towns.csv')
  })

  test('a long list of rows left out can be downloaded, and a refusal names its cause', async () => {
    const { page } = await app.device(newAccount())
    await pickFile(page, 'gaps.csv', `Item,Price\n${'A,2.5\nB,\n'.repeat(11)}`.replace('2.5', '3.7'))
    await page.getByText('11 rows left out').waitFor()
    const download = page.waitForEvent('download')
    await press(page, 'Download the whole list')
    expect(readFileSync(await (await download).path(), 'utf8')).toBe('No value\n3, 5, 7, 9, 11, 13, 15, 17, 19, 21, 23')

    await pickFile(page, 'empty.csv', '')
    await page.getByText('The file is empty.').waitFor()
    expect(await page.getByRole('button', { name: 'Try again' }).count()).toBe(0)
  })

  test('tiny and huge values keep their digits, and fit a phone', async () => {
    const { page } = await app.device(newAccount(), PHONE)
    for (const [cells, mean] of [
      [['0.001', '0.002'], '0.0015'],
      [['-1000.5', '9999.5'], '4,499.50'],
      [['-87654321', '-12345679'], '-50,000,000.00'],
      [['1e200', '3e200'], '2E200'],
    ]) {
      await pickFile(page, `${'long'.repeat(30)}.csv`, `Item,${'Price'.repeat(30)}\nA,${cells[0]}\nB,${cells[1]}\n`)
      await page.getByText(`with a mean of ${mean}.`).waitFor()
      const rightEdges = await page
        .locator('.card, td, figure, button')
        .evaluateAll((all) => all.map((each) => each.getBoundingClientRect().left + each.scrollWidth))
      expect(Math.max(...rightEdges)).toBeLessThanOrEqual(PHONE.viewport.width)
    }
  })
}
