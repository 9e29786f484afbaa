import { cpSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest'
import { exampleDir, exampleEnv, serverArgs, startNext, startWorker } from '../../../scripts/lib/next-example'
import { runIn } from '../../../scripts/lib/package'
import { snippetsIn } from '../../../scripts/lib/snippets'
import { collectProblems, freePort, launchChromium, removeDir, startServer } from '../../support'
import { freshApp, wasmProbe } from '../app'
import { signIn } from './user'

/** An installed copy of the example with its worker, its server and a browser, for the tests of one file. */
export function setUpExample() {
  const env = { ...exampleEnv(), WORKER_PAUSE_SECONDS: '0.05', NODE_ENV: undefined }
  let dir, nextArgs, server, openServer

  beforeAll(async () => {
    dir = await freshApp(exampleDir)
    app.url = `http://127.0.0.1:${await freePort()}`
    app.worker = await startWorker(env)
    server = await startServer({ args: serverArgs(app.worker.announced, app.url), env })
    env.PAPERCLIP_URL = server.url
    app.browser = await launchChromium()

    // The README's page, word for word but for the port, with the server that the README starts.
    openServer = await startServer({ args: ['--allow-origin', app.url] })
    const { code } = snippetsIn('README.md').find(({ code }) => code.includes('export default'))
    mkdirSync(join(dir, 'app/readme'))
    writeFileSync(join(dir, 'app/readme/page.tsx'), code.replace('http://127.0.0.1:8787', openServer.url))
    cpSync(join(import.meta.dirname, 'jobs-route.ts'), join(dir, 'app/api/jobs/route.ts'))
  })

  afterAll(async () => {
    await Promise.all([app.worker?.stop('SIGKILL'), server?.stop(), openServer?.stop(), app.browser?.close()])
    if (dir) removeDir(dir)
  })

  const app = {
    env,

    /** Builds the app if the command is `build`, and serves it. Returns what stops it. */
    async serve(command, bundler) {
      app.probe = wasmProbe(dir, command + bundler)
      removeDir(join(dir, '.next'))
      if (command === 'build') {
        const printed = await runIn(dir, ['npx', 'next', 'build', bundler], { ...env, ...app.probe.env })
        expect(printed).not.toMatch(/warning/i)
        expect(readFileSync(join(dir, '.next/server/app/readme.html'), 'utf8')).toContain('idle')
      }
      nextArgs = command === 'dev' ? ['dev', bundler] : ['start']
      await app.startNext()
      return () => app.next.stop()
    },

    async startNext() {
      app.next = await startNext(dir, nextArgs, app.url, { ...env, ...app.probe.env })
    },

    /** The app takes connections and answers none, until the returned function is called or the test ends. */
    hang() {
      const resume = () => void process.kill(app.next.pid, 'SIGCONT')
      process.kill(app.next.pid, 'SIGSTOP')
      onTestFinished(resume)
      return resume
    },

    /** A browser of its own, signed in. */
    async device(account, { address = app.url, ...options } = {}) {
      const context = await app.browser.newContext(options)
      onTestFinished(() => context.close())
      context.setDefaultTimeout(120_000)
      const page = await context.newPage()
      const problems = collectProblems(page)
      await page.goto(address)
      await signIn(page, account, env.EXAMPLE_PASSWORD)
      await page.getByText(`Signed in as ${account}`).waitFor()
      return { context, page, problems }
    },

    /** Waits until the app is stored for offline use, and cuts the network. Returns what brings it back. */
    async goOffline(page) {
      await page.evaluate(() => navigator.serviceWorker.ready)
      await expect.poll(() => page.evaluate(filesNotStored)).toEqual([])
      await page.context().setOffline(true)
      // So that nothing depends on whether that reaches the service worker.
      const resume = app.hang()
      return () => (resume(), page.context().setOffline(false))
    },
  }
  return app
}

async function filesNotStored() {
  const scripts = performance.getEntriesByType('resource').filter(({ name }) => name.includes('/_next/static/'))
  const urls = ['/', ...scripts.map(({ name }) => name)]
  return (await Promise.all(urls.map(async (url) => ((await caches.match(url)) ? [] : url)))).flat()
}
