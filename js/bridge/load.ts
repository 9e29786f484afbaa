import { errorOf } from '../error'
import type { WasmSource } from '../options'

type Wasm = typeof import('../../pkg/paperclip.js')

let loading: Promise<Wasm> | undefined

/**
 * The one instance of the module, from the first caller's source. After a failure the next call tries again.
 * Rejects with `CLIP_UNSUPPORTED` where WebAssembly cannot run, and with the download's own error where that failed.
 */
export function loadWasm(source?: WasmSource): Promise<Wasm> {
  return (loading ??= instantiate(source).catch((error: unknown) => {
    loading = undefined
    throw error
  }))
}

async function instantiate(source?: WasmSource): Promise<Wasm> {
  if (typeof WebAssembly === 'undefined') {
    throw errorOf(
      'CLIP_UNSUPPORTED',
      'WebAssembly is not available here.',
      'Use a current browser, with WebAssembly turned on.',
    )
  }
  // Two lazy chunks, fetched side by side, so that an app with its own copy never downloads ours.
  const [glue, module] = await Promise.all([
    import('../../pkg/paperclip.js'),
    source ?? import('./inlined').then(({ inlinedModule }) => inlinedModule()),
  ])
  try {
    await glue.default({ module_or_path: module })
  } catch (error) {
    // A Content Security Policy refuses with one or the other, depending on the browser.
    if (!(error instanceof WebAssembly.CompileError || error instanceof EvalError)) throw error
    throw errorOf(
      'CLIP_UNSUPPORTED',
      `WebAssembly could not be compiled: ${error.message}`,
      `${source ? 'Check that the `wasm` option is paperclip-client/paperclip.wasm. ' : ''}` +
        "Add 'wasm-unsafe-eval' to script-src in the page's Content Security Policy, and use a current browser.",
    )
  }
  return glue
}
