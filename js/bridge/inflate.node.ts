// Stands in for inflate.ts in the CommonJS build, which is what Jest loads: its jsdom has no streams.
import { gunzipSync } from 'node:zlib'

export async function inflate(gzippedBase64: string): Promise<BufferSource> {
  return gunzipSync(Buffer.from(gzippedBase64, 'base64'))
}
