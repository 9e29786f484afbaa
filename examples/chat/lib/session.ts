import { jwtVerify, SignJWT } from 'jose'
import { cookies, headers } from 'next/headers'
import { signToken } from 'paperclip-client/token'

const WEEK = 7 * 24 * 3600

const secret = (): Uint8Array => new TextEncoder().encode(process.env.SESSION_SECRET)

export async function startSession(user: string): Promise<void> {
  const jar = await cookies()
  const secure = (await headers()).get('x-forwarded-proto') === 'https'
  const attributes = { httpOnly: true, secure, sameSite: 'lax', maxAge: WEEK } as const
  const session = new SignJWT({ sub: user }).setProtectedHeader({ alg: 'HS256' }).setExpirationTime(`${WEEK}s`)
  jar.set('session', await session.sign(secret()), attributes)
  const token = await signToken({ sub: user, expiresIn: WEEK }, process.env.PAPERCLIP_JWT_SECRET)
  jar.set('paperclip_token', token, attributes)
}

export async function endSession(): Promise<void> {
  const jar = await cookies()
  jar.delete('session')
  jar.delete('paperclip_token')
}

export async function currentUser(): Promise<string | undefined> {
  const session = (await cookies()).get('session')?.value ?? ''
  const verified = await jwtVerify(session, secret(), { algorithms: ['HS256'] }).catch(() => undefined)
  return verified?.payload.sub
}
