/** A start request in the form that is stored and sent. It stays out of wasm memory, which never shrinks. */

import { toBase64, type StoredRequest } from '../../pkg/paperclip.js'
import type { Attachment, StartRequest } from '../wire'
import type { PreparedStart, SendFailure } from './boundary'

/** The user's request as it was at the call. */
export interface Draft {
  json: StartRequest & { clip_id: string }
  /** The files, by their place among the attachments. */
  blobs: Map<number, { blob: Blob; fileId: string }>
  /** The request without file contents. */
  summary: object
}

export type StoredStart = StoredRequest<Draft['json']>
type Prepared = Omit<PreparedStart, 'isCached' | 'autoRetry'> & { stored: Promise<StoredStart> }

/** Files go inline while they fit in this much, together. */
const INLINE_BYTES = 1 << 20
/** A multiple of 3, so that the slices' base64 can be joined. */
const SLICE_BYTES = 3 << 18

export function prepareStart({ json, blobs, summary }: Draft): Prepared {
  const large: { blob: Blob; fileId: string }[] = []
  let inlineBytes = 0
  const reads = json.file_attachments?.map(async (attachment, place): Promise<Attachment> => {
    const [file, { name, mime_type }] = [blobs.get(place), attachment]
    if (!file) return attachment
    if (inlineBytes + file.blob.size > INLINE_BYTES) {
      large.push(file)
      return { name, mime_type, file_id: file.fileId, size: file.blob.size }
    }
    inlineBytes += file.blob.size
    return { name, mime_type, data: await base64Of(file.blob) }
  })
  const stored = Promise.resolve(reads && Promise.all(reads)).then((file_attachments) => ({
    summary,
    request: { ...json, file_attachments },
    files: large.length ? large.map(({ blob }) => blob) : undefined,
  }))
  // A file that cannot be read is reported when the request is sent.
  stored.catch(() => {})
  return {
    id: json.clip_id,
    // The server refuses any other tags, and says why.
    tags: Array.isArray(json.tags) ? json.tags.filter((tag) => typeof tag === 'string') : [],
    summaryBytes: JSON.stringify(summary).length,
    requestBytes: JSON.stringify(json).length + Math.ceil((inlineBytes * 4) / 3),
    files: large.map(({ blob, fileId }) => [fileId, blob.size]),
    stored,
  }
}

/** With no `partBytes` the server takes no uploads, and large files go inline too. */
export async function startBody({ request, files }: StoredStart, attempt: number, partBytes: number): Promise<string> {
  if (!request) throw 'requestLost' satisfies SendFailure
  const attachments: Attachment[] = []
  let large = 0
  for (const attachment of request.file_attachments ?? []) {
    const { name, mime_type, file_id, parts, size = 0 } = attachment
    if (!file_id || parts) attachments.push(attachment)
    else if (partBytes) attachments.push({ ...attachment, parts: Math.ceil(size / partBytes) })
    else attachments.push({ name, mime_type, data: await base64Of(files?.[large++]) })
  }
  const file_attachments = request.file_attachments && attachments
  return JSON.stringify({ ...request, file_attachments, attempt: attempt > 1 ? attempt : undefined })
}

/** It is read before it is sent, since `fetch` reports a file that has changed on disk as if the network were down. */
export async function partOf(blob: Blob | undefined, start: number, end: number): Promise<ArrayBuffer> {
  try {
    return await blob!.slice(start, end).arrayBuffer()
  } catch {
    throw 'fileLost' satisfies SendFailure
  }
}

async function base64Of(blob: Blob | undefined): Promise<string> {
  let base64 = ''
  for (let start = 0; start === 0 || start < blob!.size; start += SLICE_BYTES) {
    base64 += toBase64(new Uint8Array(await partOf(blob, start, start + SLICE_BYTES)))
  }
  return base64
}
