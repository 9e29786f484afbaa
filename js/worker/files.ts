import type { WriterApi } from './api'

/** An attachment of the request. Its content is fetched each time that it is read. */
export interface JobFile {
  readonly name: string
  /** Its media type. */
  readonly type: string
  /** In bytes. */
  readonly size: number
  stream(): ReadableStream<Uint8Array>
  bytes(): Promise<Uint8Array>
  /** Its content as UTF-8, without a byte order mark. */
  text(): Promise<string>
}

export interface FileDescription {
  name: string
  mime_type: string
  size: number
}

export function jobFile(api: WriterApi, { name, mime_type, size }: FileDescription, index: number): JobFile {
  function stream(): ReadableStream<Uint8Array> {
    const pieces = api.download(`attachments/${index}`)
    return new ReadableStream({
      async pull(controller) {
        const piece = await pieces.next()
        if (piece.done) controller.close()
        else controller.enqueue(piece.value)
      },
      cancel: async () => void (await pieces.return()),
    })
  }
  const bytes = async (): Promise<Uint8Array> => new Uint8Array(await new Response(stream()).arrayBuffer())
  return { name, type: mime_type, size, stream, bytes, text: async () => new TextDecoder().decode(await bytes()) }
}
