// A careful client for Paperclip's frames in plain JavaScript, as fast as we could make it.
import { createParser } from 'eventsource-parser'
import type { Item } from '../work'
import { enter } from './harness'
import { readJob } from './request'
import { job, type View } from './steps'
import { useFrames, type Reader } from './use-frames'

declare global {
  interface Uint8Array {
    setFromBase64(text: string): { written: number }
  }
}

interface Frame {
  seq: number
  type: string
  span?: number
  chunk_id: number
  chunk: string
  kind?: string
  more?: boolean
  mime_type?: string
}

/** Decodes UTF-8 that may be cut anywhere. A decoder that does not stream is faster, so it takes what it safely can. */
function createUtf8Decoder(): (bytes: Uint8Array) => string {
  const [whole, streaming] = [0, 1].map(() => new TextDecoder('utf-8', { ignoreBOM: true }))
  let mayBeCut = false
  return (bytes) => {
    const wasCut = mayBeCut
    mayBeCut = bytes[bytes.length - 1]! >= 0x80
    return wasCut || mayBeCut ? streaming!.decode(bytes, { stream: true }) : whole!.decode(bytes)
  }
}

/** Every chunk is decoded into this, so that none needs a buffer of its own. */
const scratch = new Uint8Array(4 << 20)

/** Below this, a loop is faster than a call to the browser's decoder. */
const SHORT_CHUNK = job.client === 'plain-usual' ? 0 : 64

const SEXTETS = new Int8Array(128).fill(-1)
for (let value = 0; value < 64; value++) SEXTETS[btoa(String.fromCharCode(value << 2)).charCodeAt(0)] = value

/** Both write into `scratch` from `used` on, and return the new end. */
function decodeNatively(base64: string, used: number): number {
  return used + scratch.subarray(used).setFromBase64(base64).written
}

function decodeShort(base64: string, used: number): number {
  for (let at = 0, bits = 0, count = 0; at < base64.length; at++) {
    const code = base64.charCodeAt(at)
    if (code === 0x3d) break
    const sextet = SEXTETS[code] ?? -1
    if (sextet < 0) throw new Error('A chunk is not base64.')
    bits = (bits << 6) | sextet
    if ((count += 6) >= 8) scratch[used++] = bits >> (count -= 8)
  }
  return used
}

class Content {
  private text = ''
  private readonly items: { type: string; data: unknown }[] = []
  private readonly growing = new Map<string, unknown[]>()
  private readonly fileParts: Blob[] = []
  private file: Blob | undefined
  private readonly decodeText = createUtf8Decoder()
  private readonly json = new TextDecoder()
  /** What the first `used` bytes of `scratch` are. */
  private kind = 'text'
  private used = 0
  private isMidItem = false

  add({ kind = 'text', chunk, more }: Frame): void {
    if (kind !== this.kind || this.used + chunk.length > scratch.length) this.flush()
    this.kind = kind
    this.used = chunk.length < SHORT_CHUNK ? decodeShort(chunk, this.used) : decodeNatively(chunk, this.used)
    this.isMidItem = !!more
    if (more) return
    // Items wait with a comma after each, to be parsed as one array.
    if (kind === 'json') scratch[this.used++] = 0x2c
    if (kind === 'file') {
      this.flush()
      this.file = new Blob(this.fileParts.splice(0))
    }
  }

  view = (): Partial<View> => {
    if (!this.isMidItem) this.flush()
    // React needs new arrays to see a change.
    const items = this.items.map((item) => (Array.isArray(item.data) ? { ...item, data: item.data.slice() } : item))
    return { text: this.text, items, file: this.file }
  }

  private flush(): void {
    if (!this.used) return
    const bytes = scratch.subarray(0, this.used)
    this.used = 0
    if (this.kind === 'text') this.text += this.decodeText(bytes)
    else if (this.kind === 'file') this.fileParts.push(new Blob([bytes]))
    else for (const item of JSON.parse(`[${this.json.decode(bytes.subarray(0, -1))}]`) as Item[]) this.addItem(item)
  }

  private addItem(item: Item): void {
    if (item.append) return void this.growing.get(item.id!)!.push(...(item.data as unknown[]))
    if (item.id) this.growing.set(item.id, item.data as unknown[])
    this.items.push(item)
  }
}

const read: Reader = async (changed) => {
  const content = new Content()
  let [seq, chunkId, isComplete] = [1, 1, false]
  const parser = createParser({
    onEvent({ event, data }) {
      if (event) return
      const frame = JSON.parse(data) as Frame
      if (frame.seq < seq) return
      if (frame.seq > seq) throw new Error(`Frame ${seq} is missing.`)
      seq += frame.span ?? 1
      if (frame.type === 'streaming') {
        if (frame.chunk_id !== chunkId) throw new Error(`Chunk ${chunkId} is missing.`)
        chunkId += frame.span ?? 1
        content.add(frame)
      } else if (frame.type === 'completed') isComplete = true
    },
  })
  const decode = createUtf8Decoder()
  await readJob(job, (bytes) => {
    parser.feed(decode(bytes))
    changed(content.view)
  })
  if (!isComplete) throw new Error('The stream was cut.')
}

enter({ useView: () => useFrames(read) })
