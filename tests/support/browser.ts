import { chromium, type Browser, type BrowserContext, type LaunchOptions, type Page } from 'playwright-core'
import type { Browser as FirefoxBrowser } from 'puppeteer-core'
import { programPath } from '../../scripts/lib/programs'

/** This list replaces Playwright's own, since Chromium reads only the last one. */
const DISABLED_FEATURES = [
  // Each window would start two more renderers for its address bar, which doubles the cost of a test's context.
  ...['WebUIOmniboxPopup', 'WebUIOmniboxAimPopup'],
  // These call Google's servers.
  ...['AimEnabled', 'MediaRouter', 'NetworkTimeServiceQuerying', 'OptimizationHints', 'PreconnectToSearch'],
  // Playwright counts on these being off.
  ...['AvoidCorsURLLoaderRestartOnRedirect', 'AvoidUnnecessaryBeforeUnloadCheckSync', 'DestroyProfileOnBrowserClose'],
  ...['HttpsFirstBalancedModeAutoEnable', 'HttpsUpgrades', 'LensOverlay', 'PaintHolding'],
  'ThirdPartyStoragePartitioning',
]

function chromiumOptions(options: LaunchOptions): LaunchOptions {
  const args = ['--disable-gpu', '--disable-quic', `--disable-features=${DISABLED_FEATURES}`, ...(options.args ?? [])]
  return { executablePath: programPath('chromium'), ...options, args }
}

export function launchChromium(options: LaunchOptions = {}): Promise<Browser> {
  return chromium.launch(chromiumOptions(options))
}

/** Chromium with a profile on disk, where IndexedDB outlives the browser. */
export function launchChromiumProfile(dir: string, options: LaunchOptions = {}): Promise<BrowserContext> {
  return chromium.launchPersistentContext(dir, chromiumOptions(options))
}

/** Through Puppeteer, since Playwright drives only its own build of Firefox. */
export async function launchFirefox(extraPrefsFirefox: Record<string, unknown> = {}): Promise<FirefoxBrowser> {
  const { launch } = await import('puppeteer-core')
  return launch({ browser: 'firefox', executablePath: programPath('firefox-esr'), extraPrefsFirefox, timeout: 120_000 })
}

/** A list that grows with the page's uncaught errors, and the errors and warnings on its console. */
export function collectProblems(page: Page): string[] {
  const problems: string[] = []
  page.on('pageerror', (error) => problems.push(String(error)))
  page.on('console', (message) => {
    if (['error', 'warning'].includes(message.type())) problems.push(message.text())
  })
  return problems
}
