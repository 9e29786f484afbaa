import { expect, test } from 'vitest'
import { newAccount, pastReports, pickFile, reportIsStored, reportSmallFile, SMALL_RESULT, status } from './user'

export function offlineCases(app) {
  test('a stored report opens by any link, and one that is not stored says so and comes later', async () => {
    const account = newAccount()
    const elsewhere = await app.device(account)
    await reportSmallFile(elsewhere.page, 'elsewhere.csv')
    const link = elsewhere.page.url()
    await elsewhere.context.close()
    const { page } = await app.device(account)
    await reportSmallFile(page)
    await reportIsStored(page)
    const goOnline = await app.goOffline(page)

    await page.goto(page.url().replace('#', '?utm_source=mail#'))
    await page.getByText(SMALL_RESULT).waitFor()
    await expect.poll(() => pastReports(page)).toContain('elsewhere.csv Not stored here')

    await page.goto(link)
    await page.getByText('This report is not stored in this browser').waitFor()
    await goOnline()
    await page.getByText(SMALL_RESULT).waitFor()
  })

  test('the app opens while the network hangs, and a file picked then is sent afterwards', async () => {
    const { context, page } = await app.device(newAccount())
    await reportSmallFile(page)
    await reportIsStored(page)
    const goOnline = await app.goOffline(page)
    await context.setOffline(false)

    await page.reload()
    await page.getByText(SMALL_RESULT).waitFor()
    await pickFile(page, 'later.csv', 'Item,Price\nA,7\n')
    await status(page, 'Not sent yet')
    await expect.poll(() => pastReports(page)).toContain('later.csv Not sent yet')
    await goOnline()
    await page.getByText('has 1 number with a mean of 7.00.').waitFor()
  })

  test('the stored page is replaced only by one that runs, whose scripts are then stored too', async () => {
    const { context, page } = await app.device(newAccount())
    const storedPage = () => page.evaluate(async () => (await caches.match('/', { ignoreVary: true })).text())
    const goOnline = await app.goOffline(page)
    await context.setOffline(false)
    const older = `${await storedPage()}<!-- an older build -->`
    await page.evaluate(async (html) => {
      await (await caches.open('app')).put('/', new Response(html, { headers: { 'content-type': 'text/html' } }))
    }, older)

    await page.reload()
    await goOnline()
    await reportSmallFile(page)
    expect(await storedPage()).toBe(older)

    await expect.poll(() => page.reload().then(storedPage), { timeout: 120_000 }).not.toBe(older)
  })
}
