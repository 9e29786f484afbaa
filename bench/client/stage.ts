// What the rows share. Browsers and the real server start when a row first needs them.
import type { Browser } from 'puppeteer-core'
import { startServer, type TestServer } from '../../tests/support/server'
import { launchWebKit, type WebKit } from '../../tests/support/webkit'
import { launchBrowser, type BrowserName } from './browser'
import { CLIENTS, type ClientName } from './clients'
import type { Job } from './page/job'
import { chromiumRunner, firefoxRunner, nodeRunner, webKitRunner, type Runner } from './runners'
import type { Site } from './site'

export class Stage {
  readonly versions: Record<string, string> = {}
  private readonly browsers = new Map<string, Browser>()
  private webKit: WebKit | undefined
  private readonly realServers = new Map<string, TestServer>()

  constructor(readonly site: Site) {}

  async browser(name: 'chromium' | 'firefox'): Promise<Browser> {
    if (!this.browsers.has(name)) {
      const browser = await launchBrowser(name)
      this.browsers.set(name, browser)
      this.versions[name] = (await browser.version()).split('/').at(-1)!
    }
    return this.browsers.get(name)!
  }

  /** A new tab, or a new process of Node. */
  async runner(job: Job, browser: BrowserName): Promise<Runner> {
    const { page } = CLIENTS[job.client as ClientName]
    if (!page) return nodeRunner(job, this.site.url)
    const url = await this.site.urlOf(page, job)
    if (browser === 'webkit') return webKitRunner((this.webKit ??= await launchWebKit()), url)
    return (browser === 'firefox' ? firefoxRunner : chromiumRunner)(await this.browser(browser), url)
  }

  /** The real server, whose backend of this kind is the site. */
  async server(kind = 'worker'): Promise<string> {
    const { url } = this.site
    const args = ['--allow-origin', url, '--upstream', `${url}/worker`, '--upstream-kind', kind]
    if (!this.realServers.has(kind)) this.realServers.set(kind, await startServer({ args, profile: 'release' }))
    return this.realServers.get(kind)!.url
  }

  async close(): Promise<void> {
    await Promise.all([...this.browsers.values(), this.webKit].map((browser) => browser?.close()))
    await Promise.all([...this.realServers.values(), this.site].map((server) => server.stop()))
  }
}
