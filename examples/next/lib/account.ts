// The page's side of the login.
import { decodeJwt } from 'jose'
import { useSyncExternalStore } from 'react'
import { CLAIMS_COOKIE } from './cookies'
import { dropLink } from './link'

const TIMEOUT_MS = 30_000

const listeners = new Set<() => void>()
let account: string | null | undefined

function readClaims(): string {
  const cookie = document.cookie.split('; ').find((each) => each.startsWith(`${CLAIMS_COOKIE}=`))
  return cookie?.slice(CLAIMS_COOKIE.length + 1) ?? ''
}

function readAccount(): string | null {
  try {
    return decodeJwt(readClaims()).sub ?? null
  } catch {
    return null
  }
}

/** Shows whoever the cookie names now. */
export function refreshAccount(): void {
  const current = readAccount()
  if (current === account) return
  // The address names a report of the user who has left.
  if (account) dropLink()
  account = current
  listeners.forEach((listener) => listener())
}

function subscribe(listener: () => void): () => void {
  listeners.add(listener)
  document.addEventListener('visibilitychange', refreshAccount)
  // Not every browser has an event for a cookie that expires, or that another tab changes.
  const timer = setInterval(refreshAccount, 500)
  refreshAccount()
  return () => {
    listeners.delete(listener)
    document.removeEventListener('visibilitychange', refreshAccount)
    clearInterval(timer)
  }
}

/** Who is signed in: `null` if nobody is, and `undefined` until the page has hydrated. */
export function useAccount(): string | null | undefined {
  return useSyncExternalStore(
    subscribe,
    () => account,
    () => undefined,
  )
}

/** Returns what went wrong, if anything. */
export async function signIn(form: FormData): Promise<string | null> {
  const body = JSON.stringify(Object.fromEntries(form))
  const signal = AbortSignal.timeout(TIMEOUT_MS)
  const response = await fetch('/api/session', { method: 'PUT', body, signal }).catch(() => undefined)
  refreshAccount()
  if (!response) return 'The server cannot be reached. Check your connection, and try again.'
  if (response.status === 401) return 'Wrong account or password.'
  if (!response.ok) return 'The server has a problem. Try again later.'
  return account ? null : 'Allow cookies for this site, and try again.'
}

/** Needs no network. */
export function signOut(): void {
  document.cookie = `${CLAIMS_COOKIE}=; path=/; max-age=0`
  refreshAccount()
}

/** The headers of a request that `user` makes to the Paperclip server. While this throws, the request waits. */
export async function headersFor(user: string): Promise<Record<string, string>> {
  const claims = readClaims()
  const response = await fetch('/api/token', { method: 'POST', signal: AbortSignal.timeout(TIMEOUT_MS) })
  // The refusal of an earlier login must not end a newer one.
  if (response.status === 401 && claims === readClaims()) signOut()
  const granted: { user: string; token: string } | undefined = response.ok ? await response.json() : undefined
  // Another tab may just have switched account, and this user's file must not go to the next.
  if (granted?.user !== user) throw new Error(`There is no token for ${user}.`)
  return { authorization: `Bearer ${granted.token}` }
}
