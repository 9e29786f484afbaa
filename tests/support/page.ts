import { build, type Plugin } from 'esbuild'
import { readFile } from 'node:fs/promises'
import { request, type IncomingMessage, type ServerResponse } from 'node:http'
import { basename, extname } from 'node:path'
import { pipeline } from 'node:stream'
import { fileURLToPath } from 'node:url'
import { sourceEntries } from '../../scripts/lib/entries'
import { serve, type HttpServer } from './http'

export interface PageOptions {
  /** The page's script. It may import `paperclip-client`, and render into `#root`. */
  entry: string | URL
  /** The server that gets every request under /api. */
  api?: string
  /** Development, the default, is where StrictMode doubles effects. */
  mode?: 'development' | 'production'
  /** More headers for the page and its scripts, such as a Content Security Policy. */
  headers?: Record<string, string>
  /** Sees each request first, and returns true if it has taken it. */
  intercept?(request: IncomingMessage, response: ServerResponse): boolean | void
}

const HTML = `<!doctype html><meta charset="utf-8"><title>Test</title><link rel="icon" href="data:,">
<div id="root"></div><script type="module" src="/page.js"></script>`

const svelte: Plugin = {
  name: 'svelte',
  setup({ onLoad }) {
    onLoad({ filter: /\.svelte$/ }, async ({ path }) => {
      const { compile } = await import('svelte/compiler')
      return { contents: compile(await readFile(path, 'utf8'), { filename: path }).js.code }
    })
  },
}

/** Bundles a script against the package's source, and serves it as a page at every other path. */
export async function servePage({ entry, api, mode, headers, intercept }: PageOptions): Promise<HttpServer> {
  const scripts = await bundle(entry instanceof URL ? fileURLToPath(entry) : entry, mode)
  return serve((incoming, response) => {
    if (intercept?.(incoming, response)) return
    const path = incoming.url!.split('?')[0]!
    if (api && path.startsWith('/api/')) return forward(incoming, response, api)
    const body = extname(path) ? scripts.get(basename(path)) : HTML
    const type = extname(path) ? 'text/javascript' : 'text/html'
    response.writeHead(body ? 200 : 404, { 'content-type': type, ...headers }).end(body)
  })
}

/** The scripts of a page by file name. Its own is page.js. */
export async function bundle(
  entry: string,
  mode = 'development',
  minify = mode === 'production',
): Promise<Map<string, Uint8Array>> {
  const { outputFiles } = await build({
    entryPoints: { page: entry },
    alias: sourceEntries,
    define: { 'process.env.NODE_ENV': JSON.stringify(mode) },
    plugins: [svelte],
    minify,
    bundle: true,
    splitting: true,
    format: 'esm',
    jsx: 'automatic',
    outdir: 'unwritten',
    write: false,
  })
  return new Map(outputFiles.map((file) => [basename(file.path), file.contents]))
}

/** Proxies one request. When either side drops, so does the other. */
export function forward(incoming: IncomingMessage, response: ServerResponse, target: string): void {
  const options = { path: incoming.url, method: incoming.method, headers: incoming.headers, agent: false }
  const outgoing = request(target, options, (answer) => {
    response.writeHead(answer.statusCode!, answer.headers).flushHeaders()
    pipeline(answer, response, () => {})
  })
  outgoing.on('error', () => response.destroy())
  response.on('close', () => outgoing.destroy())
  incoming.pipe(outgoing)
}
