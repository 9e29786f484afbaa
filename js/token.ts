import { base64url } from './base64'

export interface TokenClaims {
  /** The user. They own the clips, files and sessions that they create. */
  sub: string
  /** Patterns of the channels and others' sessions that they may read, such as `chn_team-*`, or a clip's exact id. */
  read?: readonly string[]
  /** Patterns of those that they may write to. */
  write?: readonly string[]
  /** In seconds. Default: an hour. */
  expiresIn?: number
  /** Allows `DELETE /api/v1/clip/user/data`, which erases all of the user's data. Keep such a token on your backend. */
  eraseUser?: boolean
}

export interface ShareClaims {
  clipId: string
  /** The `sub` of the user who shares it. The token reads the clip only while it is theirs. */
  owner: string
  /** Lets the guest see the clip's `meta`, such as a title. Default: it stays private, like the rest of the request. */
  showMeta?: boolean
  /** In seconds. Default: an hour. */
  expiresIn?: number
}

/** RFC 7518, section 3.2: an HS256 key is at least as long as the hash. */
const MIN_SECRET_BYTES = 32

const utf8 = (text: string): Uint8Array<ArrayBuffer> => new TextEncoder().encode(text)

/** Signs a token for the server's `PAPERCLIP_JWT_SECRET`. Call it on your backend: the secret is not for browsers. */
export async function signToken(claims: TokenClaims, secret: string | undefined): Promise<string> {
  checkClaims(claims)
  const { sub, read, write, eraseUser, expiresIn } = claims
  return sign({ sub, read, write, erase_user: eraseUser === true || undefined }, secret, expiresIn)
}

/** Signs a guest's token, which can follow one clip and do nothing else. Call it on your backend. */
export async function signShareToken(claims: ShareClaims, secret: string | undefined): Promise<string> {
  if (typeof claims?.owner !== 'string' || !claims.owner) {
    throw new TypeError("signShareToken needs the owner's id as a string: signShareToken({ clipId, owner }, secret).")
  }
  const { clipId, owner, showMeta, expiresIn } = claims
  // A pattern, or the id of a channel or a session, would grant more than one user's clip.
  if (typeof clipId !== 'string' || !/^(?!chn_|pc-)[\w-]{1,96}$/.test(clipId)) {
    throw new TypeError(`${JSON.stringify(clipId)} is not the id of a clip.`)
  }
  const grants = { read: [clipId], shared_by: owner, show_meta: showMeta === true || undefined }
  return sign({ sub: `guest:${clipId}`, ...grants }, secret, expiresIn)
}

async function sign(claims: object, secret: string | undefined, expiresIn = 3600): Promise<string> {
  if (!(Number.isFinite(expiresIn) && expiresIn > 0)) {
    throw new TypeError('`expiresIn` is a positive number of seconds, such as 3600.')
  }
  if (typeof secret !== 'string' || utf8(secret).length < MIN_SECRET_BYTES) {
    throw new TypeError(
      `Signing needs the server's PAPERCLIP_JWT_SECRET, of at least ${MIN_SECRET_BYTES} bytes, as its second ` +
        'argument. Make one with `openssl rand -hex 32`.',
    )
  }
  const iat = Math.floor(Date.now() / 1000)
  const parts = [
    { alg: 'HS256', typ: 'JWT' },
    { ...claims, iat, exp: iat + Math.ceil(expiresIn) },
  ]
  const signed = parts.map((part) => base64url(utf8(JSON.stringify(part)))).join('.')
  const key = await crypto.subtle.importKey('raw', utf8(secret), { name: 'HMAC', hash: 'SHA-256' }, false, ['sign'])
  return `${signed}.${base64url(new Uint8Array(await crypto.subtle.sign('HMAC', key, utf8(signed))))}`
}

function checkClaims(claims: TokenClaims): void {
  if (typeof claims?.sub !== 'string' || !claims.sub) {
    throw new TypeError("signToken needs the user's id as a string: signToken({ sub: String(user.id) }, secret).")
  }
  for (const name of ['read', 'write'] as const) {
    const patterns = claims[name] ?? []
    if (!Array.isArray(patterns) || patterns.some((pattern) => typeof pattern !== 'string')) {
      throw new TypeError(`\`${name}\` is an array of id patterns, such as ['chn_team-*'].`)
    }
  }
}
