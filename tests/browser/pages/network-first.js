// A service worker that treats /api/ as Workbox's NetworkFirst does.
addEventListener('activate', (event) => event.waitUntil(self.clients.claim()))

addEventListener('fetch', (event) => {
  const { method, url } = event.request
  if (method === 'GET' && new URL(url).pathname.startsWith('/api/')) event.respondWith(networkFirst(event))
})

async function networkFirst(event) {
  const cache = await caches.open('api')
  try {
    const response = await fetch(event.request)
    if (response.status === 200) event.waitUntil(cache.put(event.request, response.clone()))
    return response
  } catch {
    return (await cache.match(event.request)) ?? Response.error()
  }
}
