import { errorOf } from '../error'

export function inflate(gzippedBase64: string): Promise<BufferSource> {
  if (typeof DecompressionStream === 'undefined') {
    throw errorOf('CLIP_UNSUPPORTED', 'This browser has no DecompressionStream.', 'Use a current browser.')
  }
  const binary = atob(gzippedBase64)
  const gzipped = new Uint8Array(binary.length)
  // `Uint8Array.from` with a callback takes ten times as long, and the first token waits for this.
  for (let place = 0; place < binary.length; place++) gzipped[place] = binary.charCodeAt(place)
  return new Response(new Response(gzipped).body!.pipeThrough(new DecompressionStream('gzip'))).arrayBuffer()
}
