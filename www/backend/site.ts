import { createLogger, preview, type PreviewServer, type ProxyOptions } from 'vite'

export interface SiteOptions {
  /** The folder of the built page. */
  dir: string
  /** By default Vite's own, or the next one that is free. */
  port?: number
}

/** The page opens strangers' documents, and another site that framed it could steer a click to its switches. */
const CONTENT_POLICY = "script-src 'self' 'wasm-unsafe-eval'; object-src 'none'; frame-ancestors 'none'"

/** Vite's proxy leaves an answer open when its source dies, and the page would then wait for a missed heartbeat. */
const passOnBreaks: ProxyOptions['configure'] = (proxy) => {
  proxy.on('proxyRes', (answer, _request, response) => answer.on('close', () => answer.complete || response.destroy()))
}

/** Serves the page on loopback, with the Paperclip server and the backend under the same origin. */
export function serveSite({ dir, port }: SiteOptions, serverUrl: string, backendUrl: string): Promise<PreviewServer> {
  const logger = createLogger('warn')
  return preview({
    configFile: false,
    build: { outDir: dir },
    // During a restart every request fails, and the client sends it again.
    customLogger: { ...logger, error: (message) => message.includes('proxy error') || logger.error(message) },
    preview: {
      host: 'localhost',
      port,
      cors: false,
      headers: { 'content-security-policy': CONTENT_POLICY },
      // `Host` is passed on unchanged, so that both see the page as their own origin.
      proxy: { '/api': { target: serverUrl, configure: passOnBreaks }, '/demo': { target: backendUrl } },
    },
  })
}
