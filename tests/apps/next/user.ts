// What a user of the example does and sees.
import { randomUUID } from 'node:crypto'
import { expect } from 'vitest'

export const SMALL_RESULT = 'The column “größe” has 3 numbers with a mean of 3.00.'

/** An account with no reports on the server. */
export const newAccount = () => `user-${randomUUID().slice(0, 8)}`

export async function signIn(page, account, password) {
  await page.getByRole('textbox', { name: 'Account' }).fill(account)
  await page.getByLabel('Password').fill(password)
  await page.keyboard.press('Enter')
}

export async function pickFile(page, name, text) {
  await page.getByLabel('Choose a CSV file').setInputFiles({ name, mimeType: 'text/csv', buffer: Buffer.from(text) })
}

/** As a spreadsheet saves it: a BOM, semicolons and CRLF. */
export async function reportSmallFile(page, name = 'small.csv') {
  await pickFile(page, name, '\uFEFFname;größe\r\na;1\r\nb;2\r\nc;6\r\n')
  await page.getByRole('heading', { name }).waitFor()
  await page.getByText(SMALL_RESULT).waitFor()
}

/** Waits until the browser's cache has the whole of the report that is shown. */
export async function reportIsStored(page) {
  const storedHead = async () => {
    const settled = (request) => new Promise((resolve) => (request.onsuccess = () => resolve(request.result)))
    for (const { name } of await indexedDB.databases()) {
      const database = await settled(indexedDB.open(name))
      const entries = database.transaction('entries').objectStore('entries')
      const head = await settled(entries.get(`i/${location.hash.slice(1)}/head`))
      database.close()
      if (head) return head
    }
  }
  await expect.poll(() => page.evaluate(storedHead)).toContain('completed')
}

export const press = (page, name) => page.getByRole('button', { name }).press('Enter')
export const status = (page, text) => page.getByRole('status').getByText(text).waitFor()
export const loginScreen = (page) => page.locator('.welcome').waitFor()
export const pastReports = (page) => page.getByRole('navigation').getByRole('link').allTextContents()
export const table = (page) => page.locator('tbody td').allTextContents()
