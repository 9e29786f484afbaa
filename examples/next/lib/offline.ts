// Paperclip keeps the reports. This keeps the app that shows them, for public/sw.js to serve when offline.
const CACHE = 'app'

/** Stores the page and every script that it loads, now or later, until the returned function is called. */
export function keepAppOffline(): (() => void) | undefined {
  if (process.env.NODE_ENV !== 'production' || !('serviceWorker' in navigator)) return
  void navigator.serviceWorker.register('/sw.js')

  const kept = new Set<string>()
  async function keep(url: string): Promise<void> {
    if (kept.has(url)) return
    kept.add(url)
    // This fails offline, where the copy from the last visit stays.
    await (await caches.open(CACHE)).add(url).catch(() => {})
  }

  // From the second visit on, the service worker stores the page that it has served.
  if (!navigator.serviceWorker.controller) void keep('/')
  const observer = new PerformanceObserver((loaded) => {
    for (const { name } of loaded.getEntries()) if (name.includes('/_next/static/')) void keep(name)
  })
  observer.observe({ type: 'resource', buffered: true })
  return () => observer.disconnect()
}
