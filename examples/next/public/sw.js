// Serves what lib/offline.ts has stored. Paperclip's own requests pass by untouched.
const PATIENCE_MS = 3000

self.addEventListener('fetch', (event) => {
  const { request } = event
  const { pathname } = new URL(request.url)
  // The page is the same whatever its query string.
  if (request.mode === 'navigate' && pathname === '/') event.respondWith(page(request))
  // These files never change under one name.
  else if (pathname.startsWith('/_next/static/'))
    event.respondWith(stored(request).then((copy) => copy ?? fetch(request)))
})

const stored = (request) => caches.match(request, { ignoreVary: true })

/** From the network, unless that fails, hangs or answers with a gateway's error. */
async function page(request) {
  const copy = await stored('/')
  if (!copy) return fetch(request)
  const fresh = fetch(request).then(
    (response) => (response.status < 500 ? response : copy),
    () => copy,
  )
  return Promise.race([fresh, new Promise((resolve) => setTimeout(resolve, PATIENCE_MS, copy))])
}
