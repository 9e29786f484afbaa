// Through Puppeteer, which can leave the debugger's network log off. That log copies every byte on the main thread.
import { launch, type Browser } from 'puppeteer-core'
import { programPath } from '../../scripts/lib/programs'

export const BROWSERS = ['chromium', 'firefox', 'webkit'] as const
export type BrowserName = (typeof BROWSERS)[number]

export const PAGE_TIMEOUT_MS = 120_000

/** With a new profile on disk, which is erased when the browser closes. */
export function launchBrowser(name: 'chromium' | 'firefox'): Promise<Browser> {
  const options = { networkEnabled: false, timeout: PAGE_TIMEOUT_MS, protocolTimeout: PAGE_TIMEOUT_MS }
  if (name === 'firefox') return launch({ ...options, browser: 'firefox', executablePath: programPath('firefox-esr') })
  // The address bar would start renderers of its own, which take CPU time from the runs.
  const quietAddressBar = '--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup'
  const args = ['--no-sandbox', '--disable-gpu', '--disable-quic', quietAddressBar]
  return launch({ ...options, executablePath: programPath('chromium'), args })
}
