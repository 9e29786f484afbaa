import { toBase64 } from '../../pkg/paperclip.js'
import { messageOf, misuse } from '../error'

/** An Ed25519 private key: a `CryptoKey`, or PKCS#8 PEM. */
export type SigningKey = CryptoKey | string

export async function sign(key: SigningKey | undefined, body: string): Promise<string> {
  try {
    if (typeof key === 'string') {
      const der = Uint8Array.from(atob(key.replace(/-----.*?-----|\s/g, '')), (character) => character.charCodeAt(0))
      key = await crypto.subtle.importKey('pkcs8', der, 'Ed25519', false, ['sign'])
    }
    return toBase64(new Uint8Array(await crypto.subtle.sign('Ed25519', key!, new TextEncoder().encode(body))))
  } catch (error) {
    throw misuse(
      `The message could not be signed: ${messageOf(error)}.`,
      'Give `signingKey` an Ed25519 private key, as a CryptoKey or PKCS#8 PEM. A page must be on HTTPS.',
    )
  }
}
