import { cpSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import react from '@vitejs/plugin-react'
import { createServer } from 'vite'
import { expect, vi } from 'vitest'
import { sourceAliases } from '../../scripts/lib/entries'
import { root } from '../../scripts/lib/paths'
import { freePort, removeDir, tempDir } from '../support'
import { using } from '../support/fixtures'
import { eventually, rig } from './rig'

const test = rig().extend({
  /** Vite's dev server, on a copy of the app that the test may edit. */
  site: async ({ proxy }, provide) => {
    const dir = tempDir('fast-refresh')
    cpSync(new URL('pages/fast-refresh', import.meta.url), dir, { recursive: true })
    symlinkSync(join(root, 'node_modules'), join(dir, 'node_modules'))
    vi.stubEnv('NODE_ENV', 'development')
    const vite = await createServer({
      configFile: false,
      logLevel: 'error',
      root: dir,
      cacheDir: join(dir, '.vite'),
      plugins: [react()],
      resolve: { alias: sourceAliases },
      server: { host: '127.0.0.1', port: await freePort(), fs: { allow: [dir, root] }, proxy: { '/api': proxy.url } },
    })
    await using(await vite.listen(), () => provide({ dir, url: vite.resolvedUrls.local[0] }))
    vi.unstubAllEnvs()
    removeDir(dir)
  },
})

test('a clip in a hook with no key goes on through Fast Refresh', async ({ site, context, job, problems: _ }) => {
  const page = await context.newPage()
  const reads = (selector, text) => eventually(async () => expect(await page.textContent(selector)).toBe(text))
  await page.goto(site.url)
  await page.evaluate((request) => void (window.request = request), job.send('a').request)
  await page.click('button')
  await reads('output', 'streaming a')

  const path = join(site.dir, 'app.tsx')
  writeFileSync(path, readFileSync(path, 'utf8').replace('Before the edit', 'After the edit'))
  await reads('h1', 'After the edit')
  job.finish('b')
  await reads('output', 'completed ab')
  expect(await page.evaluate(() => pieces)).toEqual(['a', 'b'])
  expect(job.runs).toHaveLength(1)
})
