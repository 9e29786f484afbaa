import { misuse, type PaperclipError } from '../error'

// `crypto.randomUUID` is missing on plain HTTP; `getRandomValues` is not.
function randomHex(): string {
  return Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => byte.toString(16).padStart(2, '0')).join('')
}

/** The prefix and a version 4 UUID. */
export function newId(prefix: 'clp' | 'fil'): string {
  const hex = randomHex()
  const variant = '89ab'[parseInt(hex[16]!, 16) % 4]
  return `${prefix}_${hex.replace(/(.{8})(.{4}).(.{3}).(.{3})/, `$1-$2-4$3-${variant}$4-`)}`
}

/** A new session id: `pc-<YYYYMMDD>-<32 hex digits>`. */
export function newPaperclipId(): string {
  return `pc-${new Date().toISOString().slice(0, 10).replaceAll('-', '')}-${randomHex()}`
}

export function checkId(id: unknown): PaperclipError | undefined {
  if (typeof id === 'string' && /^[\w-]{1,96}$/.test(id)) return
  return misuse(`${JSON.stringify(id)} is not an id.`, 'Use 1 to 96 letters, digits, "_" and "-".')
}

export function assertId(id: unknown): void {
  const error = checkId(id)
  if (error) throw error
}
