import { expect, test } from 'vitest'
import {
  loginScreen,
  newAccount,
  pastReports,
  pickFile,
  press,
  reportIsStored,
  reportSmallFile,
  signIn,
  SMALL_RESULT,
  status,
  table,
} from './user'

const databases = (page) => page.evaluate(() => indexedDB.databases())

export function loginCases(app) {
  const tokenStatus = async (context) => (await context.request.post(`${app.url}/api/token`)).status()

  async function switchTo(page, account, password = app.env.EXAMPLE_PASSWORD) {
    await press(page, 'Switch account')
    await signIn(page, account, password)
  }

  /** Two tabs of one browser, which show one report. */
  async function twoTabs(account) {
    const { context, page } = await app.device(account)
    await reportSmallFile(page)
    await reportIsStored(page)
    const other = await context.newPage()
    await other.goto(page.url())
    await other.getByText(SMALL_RESULT).waitFor()
    return { context, page, other }
  }

  async function expectNothingOf(account, page) {
    expect(await page.locator('body').textContent()).not.toMatch(new RegExp(`${account}|small.csv|größe`))
  }

  test('a switch of account and a sign-out reach every tab, and leave nothing of the last user', async () => {
    const [first, second] = [newAccount(), newAccount()]
    const { context, page, other } = await twoTabs(first)
    const link = page.url()

    await switchTo(page, second, 'a wrong password')
    await page.getByText('Wrong account or password.').waitFor()
    await signIn(page, second, app.env.EXAMPLE_PASSWORD)
    for (const tab of [page, other]) {
      await tab.getByText(`Signed in as ${second}`).waitFor()
      await tab.getByText('There are none yet.').waitFor()
      await expectNothingOf(first, tab)
      expect(tab.url()).toBe(`${app.url}/`)
    }
    await page.goto(link)
    await page.getByRole('region', { name: 'Report' }).getByRole('alert').waitFor()
    expect(await table(page)).toEqual([])

    await switchTo(other, first)
    await expect.poll(() => pastReports(page)).toEqual(['small.csv Completed'])

    await press(page, 'Sign out')
    for (const tab of [page, other]) await loginScreen(tab)
    await expect.poll(() => databases(page)).toEqual([])
    expect(await tokenStatus(context)).toBe(401)

    await signIn(page, first, app.env.EXAMPLE_PASSWORD)
    await expect.poll(() => pastReports(other)).toEqual(['small.csv Completed'])
  })

  test('offline, a switch says why it fails, and a sign-out holds in every tab and afterwards', async () => {
    const account = newAccount()
    const { context, page, other } = await twoTabs(account)
    expect(await tokenStatus(context)).toBe(200)
    const goOnline = await app.goOffline(page)

    await switchTo(page, newAccount())
    await page.getByRole('dialog').getByText('The server cannot be reached.').waitFor()
    await page.keyboard.press('Escape')
    await status(page, 'Completed')

    await press(page, 'Sign out')
    for (const tab of [page, other]) await loginScreen(tab)
    await expect.poll(() => databases(page)).toEqual([])
    await other.close()
    await page.reload()
    await loginScreen(page)

    await goOnline()
    expect(await tokenStatus(context)).toBe(401)
  })

  test('a file that waits is not discarded unasked, and is sent only for its own user', async () => {
    const [first, second] = [newAccount(), newAccount()]
    const { context, page } = await app.device(first)
    await context.route('**/api/token', (route) => route.abort())
    await pickFile(page, 'later.csv', 'Item,Price\nA,7\n')
    await expect.poll(() => pastReports(page)).toEqual(['later.csv Not sent yet'])
    const asked = new Promise((resolve) => page.once('dialog', (dialog) => resolve(dialog.dismiss())))
    await press(page, 'Sign out')
    await asked

    await switchTo(page, second)
    await page.getByText(`Signed in as ${second}`).waitFor()
    await context.unrouteAll()
    await reportSmallFile(page)
    await expect.poll(() => pastReports(page)).toEqual(['small.csv Completed'])
    await switchTo(page, first)
    await expect.poll(() => pastReports(page)).toEqual(['later.csv Completed'])
  })

  test('a login that expires offline shows no report, in an open tab or after a reload', async () => {
    const account = newAccount()
    const { context, page, other } = await twoTabs(account)
    const link = page.url()
    await app.goOffline(page)
    const cookies = await context.cookies()
    expect(cookies.map(({ expires }) => expires > 0)).toEqual([true, true])
    await context.addCookies(cookies.map((cookie) => ({ ...cookie, expires: 1 })))

    await loginScreen(other)
    await page.goto(link.replace('#', '?again#'))
    await loginScreen(page)
    for (const tab of [page, other]) await expectNothingOf(account, tab)
  })

  test('a login that the app refuses ends', async () => {
    const { context, page } = await app.device(newAccount())
    await page.getByText('There are none yet.').waitFor()
    await context.addCookies([{ name: 'login_signature', value: 'of-another-secret', url: app.url }])
    await page.reload()
    await loginScreen(page)
  })
}
