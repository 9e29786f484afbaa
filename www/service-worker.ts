// Keeps the app's own files, so that it opens with the network off. Results are in Paperclip's cache.

/** Written in by vite.config.ts. `onDemand` files, such as the PDF reader, are kept once they have been used. */
declare const BUILD: { version: string; essential: string[]; onDemand: string[] }

// TypeScript cannot load its service worker types beside the DOM's.
interface WorkerEvent {
  request: Request
  waitUntil(work: Promise<unknown>): void
  respondWith(response: Promise<Response>): void
}

const worker = self as unknown as {
  addEventListener(type: 'install' | 'activate' | 'fetch', listener: (event: WorkerEvent) => void): void
  skipWaiting(): Promise<void>
  clients: { claim(): Promise<void> }
}

const PAGE = 'index.html'
const NETWORK_TIMEOUT_MS = 1500
const CACHE_PREFIX = 'paperclip-demo-'
const cacheName = CACHE_PREFIX + BUILD.version

const recall = (file: string): Promise<Response | undefined> => caches.match(file, { cacheName, ignoreVary: true })

async function keepThisBuild(): Promise<void> {
  const cache = await caches.open(cacheName)
  await cache.addAll(BUILD.essential)
  await worker.skipWaiting()
}

async function replaceOtherBuilds(): Promise<void> {
  for (const name of await caches.keys()) {
    if (name.startsWith(CACHE_PREFIX) && name !== cacheName) await caches.delete(name)
  }
  // What the first visit loads on demand has to pass through here too.
  await worker.clients.claim()
}

/** The network comes first, so that a new build, or another app on this port, is never hidden. But it may hang. */
async function openPage(request: Request): Promise<Response> {
  const kept = await recall(PAGE)
  if (!kept) return fetch(request)
  try {
    const response = await fetch(request.url, { cache: 'no-cache', signal: AbortSignal.timeout(NETWORK_TIMEOUT_MS) })
    return response.status < 500 ? new Response(await response.blob(), response) : kept
  } catch {
    return kept
  }
}

/** The other files are named after their content, so a kept one is never out of date. */
async function loadFile(event: WorkerEvent, file: string): Promise<Response> {
  const kept = await recall(file)
  if (kept) return kept
  const response = await fetch(event.request)
  const copy = response.clone()
  if (response.ok) event.waitUntil(caches.open(cacheName).then((cache) => cache.put(file, copy)))
  return response
}

worker.addEventListener('install', (event) => event.waitUntil(keepThisBuild()))
worker.addEventListener('activate', (event) => event.waitUntil(replaceOtherBuilds()))
worker.addEventListener('fetch', (event) => {
  const file = new URL(event.request.url).pathname.slice(1) || PAGE
  // Streams must not pass through here: a browser may stop a worker in the middle of one.
  if (file === PAGE) event.respondWith(openPage(event.request))
  else if (BUILD.essential.includes(file) || BUILD.onDemand.includes(file)) event.respondWith(loadFile(event, file))
})
