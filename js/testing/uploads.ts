import type { Attachment } from '../wire'
import { invalid } from './errors'

/** The sizes of uploaded parts, by which a start is checked. Their bytes are not kept. */
export class Uploads {
  private readonly partSizes = new Map<string, number[]>()

  put(fileId: string, part: number, size: number): void {
    const sizes = this.partSizes.get(fileId) ?? []
    sizes[part] = size
    this.partSizes.set(fileId, sizes)
  }

  erase(attachments: Attachment[]): void {
    for (const { file_id } of attachments) this.partSizes.delete(file_id ?? '')
  }

  /** Refuses an attachment that is neither inline nor a whole upload. */
  check(attachments: Attachment[]): void {
    for (const [index, { name, data, file_id, parts, size }] of attachments.entries()) {
      const path = `/file_attachments/${index}`
      if (data != null && file_id == null) {
        if (!isBase64(data)) throw invalid(`${path}/data`, `The data of ${name} is not base64.`)
      } else if (data != null || file_id == null || parts == null || size == null) {
        throw invalid(path, `${name} needs either data, or file_id with parts and size.`)
      } else if (this.sizeOf(file_id, parts) !== size) {
        throw invalid(`${path}/file_id`, `A part of ${name} is missing, or its parts do not hold ${size} bytes.`)
      }
    }
  }

  private sizeOf(fileId: string, parts: number): number | undefined {
    let total = 0
    for (let part = 0; part < parts; part++) {
      const size = this.partSizes.get(fileId)?.[part]
      if (size === undefined) return undefined
      total += size
    }
    return total
  }
}

function isBase64(text: string): boolean {
  return !/[^A-Za-z0-9+/=\s]/.test(text)
}
