import { gzippedBase64 } from '../../pkg/inline.js'
import { inflate } from './inflate'

/** Text in a chunk needs no configuration in any bundler, which is not so for the URL of a .wasm file. */
export function inlinedModule(): Promise<BufferSource> {
  return inflate(gzippedBase64)
}
