import { expect } from 'vitest'
import { collectProblems, launchChromium, servePage } from '../../support'
import { startFaultyProxy } from '../../support/faulty-proxy'
import { using, withServer } from '../../support/fixtures'
import { Tab } from './tab'

export * from './storage'
export * from './tab'

/** What Chromium itself says of a request that a test has broken. */
const NETWORK_NOISE = /^Failed to load resource/

/** Whether a request is for a script that the page loads on first use: the module, or the code around it. */
export const isLazyChunk = ({ pathname }) => /^\/(?!page\.|chunk-).*\.js$/.test(pathname)

/** Leads to 127.0.0.1, but is no secure context. */
export const PLAIN_HOST = 'plain.test'

/**
 * A file's tests share a browser, a server and a bundle. Each has its own storage, proxy and job, and fails if a page
 * throws or logs an error.
 */
export function rig({ page = 'app', server = {}, mode = 'development', intercept = undefined } = {}) {
  const entry = new URL(`../pages/${page}.tsx`, import.meta.url)
  const args = [`--host-resolver-rules=MAP ${PLAIN_HOST} 127.0.0.1`]
  /* eslint-disable no-empty-pattern -- Vitest reads a fixture's needs from this pattern */
  return withServer(server).extend({
    browser: [async ({}, provide) => using(await launchChromium({ args }), provide), { scope: 'file' }],
    pages: [async ({}, provide) => using(await servePage({ entry, mode, intercept }), provide), { scope: 'file' }],
    proxy: async ({ server, pages }, provide) => using(await startFaultyProxy(server.url, pages.url), provide),
    context: async ({ browser }, provide) => using(await browser.newContext(), provide),
    /** A test that expects a problem takes it out of these lists. */
    problems: async ({ context }, provide) => {
      const lists = []
      context.on('page', (page) => lists.push(collectProblems(page)))
      const take = () => lists.flatMap((list) => list.splice(0)).filter((problem) => !NETWORK_NOISE.test(problem))
      await provide({ take })
      expect(take()).toEqual([])
    },
    open: ({ context, proxy, problems: _ }, provide) =>
      provide(async (config, origin = proxy.url) => Tab.open(await context.newPage(), origin, config)),
  })
}
