// Writes the docs' examples to tests/snippets/. `tsc` checks them there, and Vitest runs those that are tests.
import { mkdirSync, rmSync, writeFileSync } from 'node:fs'
import { basename, join } from 'node:path'
import { root } from './lib/paths'
import { manualPages, snippetsIn } from './lib/snippets'

const folder = join(root, 'tests/snippets')
rmSync(folder, { recursive: true, force: true })
mkdirSync(folder)

for (const page of manualPages()) {
  for (const { code, language, line } of snippetsIn(page)) {
    const kind = code.includes("from 'vitest'") ? '.test' : ''
    writeFileSync(join(folder, `${basename(page, '.md')}-line-${line}${kind}.${language}`), code)
  }
}
