// Through Puppeteer, which can leave the debugger's network log off. That log copies every byte on the main thread.
import { launch, type Browser } from 'puppeteer-core'
import { programPath } from '../../scripts/lib/programs'

export const BROWSERS = ['chromium', 'firefox', 'webkit'] as const
export type BrowserName = (typeof BROWSERS)[number]

export const PATIENCE_MS = 120_000

/** With a new profile on disk, which is erased when the browser closes. */
export function launchBrowser(name: 'chromium' | 'firefox'): Promise<Browser> {
  const options = { networkEnabled: false, timeout: PATIENCE_MS, protocolTimeout: PATIENCE_MS }
  if (name === 'firefox') return launch({ ...options, browser: 'firefox', executablePath: programPath('firefox-esr') })
  const args = ['--no-sandbox', '--disable-gpu', '--disable-quic']
  return launch({ ...options, executablePath: programPath('chromium'), args })
}
