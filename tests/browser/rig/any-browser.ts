import { beforeAll, expect } from 'vitest'
import { rig, Tab } from '.'

const base = rig({ page: 'app-with-error-log', mode: 'production' })

/**
 * `rig` for a `describe` block, in the browser that `launch` starts. Each test has its own storage, since its proxy is
 * an origin of its own.
 */
export function rigIn(launch) {
  let browser
  beforeAll(async () => {
    browser = await launch()
    return () => browser.close()
  })
  return base.extend({
    open: async ({ proxy }, provide) => {
      const pages = []
      await provide(async (config) => {
        const page = await browser.newPage()
        pages.push(page)
        return Tab.open(page, proxy.url, config)
      })
      const errors = await pages[0].evaluate(() => localStorage.errors ?? '')
      for (const page of pages) await page.close()
      expect(errors).toBe('')
    },
  })
}
