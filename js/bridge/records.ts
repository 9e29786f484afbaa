/** The engine's decoded content, as `src/engine/records.rs` writes it. */

const TEXT = 1
const REASONING = 2
const FILE = 3
const HEADER_BYTES = 5

export type Operation = [name: string, ...values: unknown[]]

export interface RecordSink {
  operate(operation: Operation): void
  addText?(type: 'text' | 'reasoning', text: string): void
  addFilePart?(part: Blob): void
}

let decoder: TextDecoder | undefined

/** `bytes` may be a view of wasm memory, valid only during the call. `blob`, if any, has the same bytes. */
export function readRecords(bytes: Uint8Array<ArrayBuffer>, sink: RecordSink, blob?: Blob): void {
  // U+FEFF at the start of a record is the user's text.
  decoder ??= new TextDecoder('utf-8', { ignoreBOM: true })
  const view = new DataView(bytes.buffer, bytes.byteOffset)
  for (let start = 0, end; start < bytes.length; start = end) {
    end = start + HEADER_BYTES + view.getUint32(start + 1, true)
    const payload = bytes.subarray(start + HEADER_BYTES, end)
    if (bytes[start] === TEXT) sink.addText?.('text', decoder.decode(payload))
    else if (bytes[start] === REASONING) sink.addText?.('reasoning', decoder.decode(payload))
    else if (bytes[start] === FILE) sink.addFilePart?.(blob?.slice(start + HEADER_BYTES, end) ?? new Blob([payload]))
    else for (const operation of JSON.parse(`[${decoder.decode(payload.subarray(0, -1))}]`)) sink.operate(operation)
  }
}
