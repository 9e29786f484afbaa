import type { Attachment } from '../wire'
import { invalid } from './errors'

/** The uploaded parts of files. */
export class Uploads {
  private readonly files = new Map<string, Uint8Array[]>()

  put(fileId: string, part: number, bytes: Uint8Array): void {
    const parts = this.files.get(fileId) ?? []
    parts[part] = bytes
    this.files.set(fileId, parts)
  }

  erase(attachments: Attachment[]): void {
    for (const { file_id } of attachments) this.files.delete(file_id ?? '')
  }

  /** Refuses an attachment that is neither inline nor a whole upload. */
  check(attachments: Attachment[]): void {
    for (const [index, attachment] of attachments.entries()) {
      const { name, data, file_id, parts, size } = attachment
      const path = `/file_attachments/${index}`
      if (data != null && file_id == null) {
        if (!this.read(attachment)) throw invalid(`${path}/data`, `The data of ${name} is not base64.`)
      } else if (data != null || file_id == null || parts == null || size == null) {
        throw invalid(path, `${name} needs either data, or file_id with parts and size.`)
      } else if (this.read(attachment)?.length !== size) {
        throw invalid(`${path}/file_id`, `A part of ${name} is missing, or its parts do not hold ${size} bytes.`)
      }
    }
  }

  /** An attachment's content, unless its data is not base64 or a part is missing. */
  read({ data, file_id, parts = 0 }: Attachment): Uint8Array | undefined {
    if (data != null) return decodeBase64(data)
    const stored = (this.files.get(file_id ?? '') ?? []).slice(0, parts).filter(Boolean)
    return stored.length === parts ? concatenate(stored) : undefined
  }
}

function decodeBase64(text: string): Uint8Array | undefined {
  try {
    return Uint8Array.from(atob(text), (character) => character.charCodeAt(0))
  } catch {
    return undefined
  }
}

function concatenate(parts: Uint8Array[]): Uint8Array {
  const whole = new Uint8Array(parts.reduce((size, part) => size + part.length, 0))
  let offset = 0
  for (const part of parts) {
    whole.set(part, offset)
    offset += part.length
  }
  return whole
}
