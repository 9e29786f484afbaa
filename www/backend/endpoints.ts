// What the page asks of its backend. These hand out logins and kill a process, so only the page itself may call them.
import type { Endpoints } from '../contract'

const LOOPBACK_HOSTS = ['localhost', '127.0.0.1', '[::1]']

export type Handlers = {
  [Name in keyof Endpoints]: (body: Record<string, unknown>) => Endpoints[Name] | Promise<Endpoints[Name]>
}

/** A browser sets `Origin` on every POST, and no page can change it. */
function isFromOwnPage(request: Request): boolean {
  const { hostname, origin } = new URL(request.url)
  // Another site can point its own name at this machine, and would then be its own origin.
  return LOOPBACK_HOSTS.includes(hostname) && request.headers.get('origin') === origin
}

export function createEndpoints(handlers: Handlers): (request: Request) => Promise<Response> {
  const byPath = new Map(Object.entries(handlers).map(([name, handler]) => [`/demo/${name}`, handler]))
  return async (request) => {
    const handler = byPath.get(new URL(request.url).pathname)
    if (!handler) return new Response('There is no such endpoint.', { status: 404 })
    if (request.method !== 'POST') return new Response('Use POST.', { status: 405, headers: { allow: 'POST' } })
    if (!isFromOwnPage(request)) return new Response("Only the demo's own page may call this.", { status: 403 })
    const body: unknown = await request.json().catch(() => null)
    if (!body || typeof body !== 'object') return new Response('The body must be a JSON object.', { status: 400 })
    return Response.json(await handler(body as Record<string, unknown>))
  }
}
