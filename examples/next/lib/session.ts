// The server's side of the login.
import { jwtVerify, SignJWT } from 'jose'
import { cookies, headers } from 'next/headers'
import { CLAIMS_COOKIE, SIGNATURE_COOKIE } from './cookies'

const WEEK = 7 * 24 * 3600

function secret(): Uint8Array {
  const bytes = new TextEncoder().encode(process.env.SESSION_SECRET)
  if (bytes.length < 32) throw new Error('Set SESSION_SECRET to 32 bytes or more, as from `openssl rand -hex 32`.')
  return bytes
}

export async function startSession(user: string): Promise<void> {
  // The random id keeps anyone from writing the claims again after a sign-out has removed them.
  const login = await new SignJWT({ sub: user, jti: crypto.randomUUID() })
    .setProtectedHeader({ alg: 'HS256' })
    .setExpirationTime(`${WEEK} seconds`)
    .sign(secret())
  const signatureStart = login.lastIndexOf('.') + 1
  const secure = (await headers()).get('x-forwarded-proto') === 'https'
  const options = { secure, sameSite: 'lax', maxAge: WEEK } as const
  const jar = await cookies()
  jar.set(SIGNATURE_COOKIE, login.slice(signatureStart), { ...options, httpOnly: true })
  jar.set(CLAIMS_COOKIE, login.slice(0, signatureStart), options)
}

/** Call this in any route of your own that needs the user. */
export async function currentUser(): Promise<string | undefined> {
  const jar = await cookies()
  const login = [CLAIMS_COOKIE, SIGNATURE_COOKIE].map((name) => jar.get(name)?.value).join('')
  const verified = await jwtVerify(login, secret(), { algorithms: ['HS256'] }).catch(() => undefined)
  return verified?.payload.sub
}
