// Serves what lib/offline.ts has stored. Paperclip's own requests pass by untouched.
const CACHE = 'app'
const NETWORK_TIMEOUT_MS = 3000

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

async function page(request) {
  const copy = await stored('/')
  const response = await (copy ? freshOr(copy, request) : fetch(request))
  // Only a page that runs gets its scripts stored, so one that has come too late must not replace the copy.
  if (response !== copy && response.ok) void (await caches.open(CACHE)).put('/', response.clone())
  return response
}

/** From the network, unless that fails, hangs or answers with a gateway's error. */
function freshOr(copy, request) {
  const fresh = fetch(request).then(
    (response) => (response.status < 500 ? response : copy),
    () => copy,
  )
  return Promise.race([fresh, new Promise((resolve) => setTimeout(resolve, NETWORK_TIMEOUT_MS, copy))])
}
