import react from '@vitejs/plugin-react'
import { createHash } from 'node:crypto'
import { readdirSync, readFileSync } from 'node:fs'
import { defineConfig, transformWithOxc, type Plugin, type Rolldown } from 'vite'
import { sourceAliases } from '../scripts/lib/entries.ts'

/** The sources of the document readers, which are large and which many visitors never need. */
const ON_DEMAND = /(^|\/)(node_modules\/(pdfjs-dist|mammoth)\/|src\/documents\/(pdf|word)\.ts)/

function isOnDemand(file: Rolldown.OutputAsset | Rolldown.OutputChunk): boolean {
  const sources = file.type === 'asset' ? file.originalFileNames : file.moduleIds
  return sources.some((source) => ON_DEMAND.test(source))
}

/** Emits the service worker, told which files this build is made of. */
function serviceWorker(): Plugin {
  const source = new URL('service-worker.ts', import.meta.url)
  return {
    name: 'service-worker',
    enforce: 'post',
    async generateBundle(_options, bundle) {
      const files = [...Object.keys(bundle), ...readdirSync(new URL('public', import.meta.url))]
      const onDemand = Object.values(bundle)
        .filter(isOnDemand)
        .map((file) => file.fileName)
      const essential = files.filter((file) => !onDemand.includes(file))
      // Built files are named after their content.
      const version = createHash('sha256').update(files.join()).digest('hex').slice(0, 16)
      const { code } = await transformWithOxc(readFileSync(source, 'utf8'), source.pathname)
      const build = `const BUILD = ${JSON.stringify({ version, essential, onDemand })};\n`
      this.emitFile({ type: 'asset', fileName: 'service-worker.js', source: build + code })
    },
  }
}

export default defineConfig({
  plugins: [react(), serviceWorker()],
  // An app that installs the package needs no alias.
  resolve: { alias: sourceAliases },
  // The PDF reader is over the usual limit, and has many small files that would otherwise be inlined in it.
  build: { chunkSizeWarningLimit: 1000, assetsInlineLimit: 0, reportCompressedSize: false },
})
