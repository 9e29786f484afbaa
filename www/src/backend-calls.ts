import type { Endpoints } from '../contract'

const TIMEOUT_MS = 30_000
/** A token lasts far longer, but the backend may have been started with another secret. */
const TOKEN_REUSE_MS = 30_000

export async function callBackend<Name extends keyof Endpoints>(name: Name, body = {}): Promise<Endpoints[Name]> {
  const response = await fetch(`/demo/${name}`, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(TIMEOUT_MS),
  })
  if (!response.ok) throw new Error(`The demo's backend answered ${response.status}.`)
  return (await response.json()) as Endpoints[Name]
}

let login: { token: string; fetchedAt: number } | undefined

/** The client asks for these before each request, and tries again later if this throws. */
export async function loginHeaders(): Promise<Record<string, string>> {
  if (!login || Date.now() - login.fetchedAt > TOKEN_REUSE_MS) {
    login = { ...(await callBackend('token')), fetchedAt: Date.now() }
  }
  return { authorization: `Bearer ${login.token}` }
}
