import { generateKeyPairSync, randomUUID, sign, type KeyObject } from 'node:crypto'
import type { ServerResponse } from 'node:http'
import { serve } from './http'

export type Algorithm = 'RS256' | 'ES256' | 'EdDSA'

export interface SigningKey {
  id: string
  algorithm: Algorithm
  publicKey: KeyObject
  privateKey: KeyObject
}

export interface TokenOptions {
  /** The newest key by default. */
  key?: SigningKey
  /** Replaces fields of the token's header. */
  header?: object
}

export interface IdentityProvider {
  issuer: string
  audience: string
  /** The flags with which a server trusts this provider. */
  serverArgs: string[]
  /** The published keys, oldest first. */
  keys: SigningKey[]
  /** How often the key set has been asked for. */
  fetches: number
  /** While it is set, it answers in place of the key set, or never does. */
  fault?: (response: ServerResponse) => void
  /** Publishes a new key, which signs from now on. The older ones stay. */
  rotate(algorithm?: Algorithm): SigningKey
  /** Stops publishing all keys but the newest. */
  retireOldKeys(): void
  /** A token that is good for an hour, unless `claims` say otherwise. */
  token(claims: { sub: string } & Record<string, unknown>, options?: TokenOptions): string
  stop(): Promise<void>
}

const KEY_PAIRS = {
  RS256: () => generateKeyPairSync('rsa', { modulusLength: 2048 }),
  ES256: () => generateKeyPairSync('ec', { namedCurve: 'P-256' }),
  EdDSA: () => generateKeyPairSync('ed25519'),
}

export const newKey = (algorithm: Algorithm): SigningKey => ({ id: randomUUID(), algorithm, ...KEY_PAIRS[algorithm]() })

export const toJwk = ({ id, algorithm, publicKey }: SigningKey): object => ({
  ...publicKey.export({ format: 'jwk' }),
  kid: id,
  alg: algorithm,
  use: 'sig',
})

export const tokenPart = (json: object): string => Buffer.from(JSON.stringify(json)).toString('base64url')

/** An identity provider on loopback, which publishes a JWKS and signs tokens. */
export async function startIdentityProvider(firstAlgorithm: Algorithm = 'RS256'): Promise<IdentityProvider> {
  const server = await serve((_request, response) => {
    provider.fetches++
    if (provider.fault) return provider.fault(response)
    response.setHeader('content-type', 'application/json').end(JSON.stringify({ keys: provider.keys.map(toJwk) }))
  })
  const [issuer, audience] = [`${server.url}/`, 'paperclip-tests']
  const provider: IdentityProvider = {
    issuer,
    audience,
    serverArgs: ['--jwks-url', `${issuer}.well-known/jwks.json`, '--jwt-issuer', issuer, '--jwt-audience', audience],
    keys: [newKey(firstAlgorithm)],
    fetches: 0,
    rotate(algorithm = 'ES256') {
      const key = newKey(algorithm)
      provider.keys.push(key)
      return key
    },
    retireOldKeys: () => void provider.keys.splice(0, provider.keys.length - 1),
    token(claims, { key = provider.keys.at(-1)!, header } = {}) {
      const exp = Math.floor(Date.now() / 1000) + 3600
      const parts = [
        { typ: 'JWT', alg: key.algorithm, kid: key.id, ...header },
        { iss: issuer, aud: audience, exp, ...claims },
      ]
      const signed = parts.map(tokenPart).join('.')
      const digest = key.algorithm === 'EdDSA' ? null : 'sha256'
      const signature = sign(digest, Buffer.from(signed), { key: key.privateKey, dsaEncoding: 'ieee-p1363' })
      return `${signed}.${signature.toString('base64url')}`
    },
    stop: server.stop,
  }
  return provider
}
