import { signToken } from 'paperclip-client/token'

const secret = 'a secret for tests, of more than thirty-two bytes'

/** The options of a server with logins. */
export const withLogins = { env: { PAPERCLIP_JWT_SECRET: secret } }

export const tokenOf = (sub) => signToken({ sub, read: ['chn_*'], write: ['chn_*'] }, secret)

/** Sets the cookie, as a login in any tab would. */
export async function signIn(context, sub) {
  await context.addCookies([{ name: 'paperclip_token', value: await tokenOf(sub), domain: '127.0.0.1', path: '/' }])
}
