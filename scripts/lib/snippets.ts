import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { root } from './paths'

export interface CodeBlock {
  code: string
  language: string
  line: number
  /** The file of the reader's app that the block is or changes, which a comment on its first line names. */
  path: string | undefined
}

const FENCED_BLOCK = /^```(\w*)\r?\n(.*?)^```/gms
const PATH_COMMENT = /^ *(?:\/\/|#) ([\w/.[\]-]+\.\w+)\r?\n/

/** The README and every page under docs/, as paths from the root. */
export function manualPages(): string[] {
  const files = readdirSync(join(root, 'docs'), { recursive: true, encoding: 'utf8' })
  return ['README.md', ...files.filter((file) => file.endsWith('.md')).map((file) => join('docs', file))]
}

export function codeBlocksIn(page: string): CodeBlock[] {
  const text = readFileSync(join(root, page), 'utf8')
  return [...text.matchAll(FENCED_BLOCK)].map(({ 1: language = '', 2: code = '', index }) => ({
    code: code.replace(PATH_COMMENT, ''),
    language,
    line: text.slice(0, index).split('\n').length,
    path: PATH_COMMENT.exec(code)?.[1],
  }))
}

/** A page's TypeScript examples that stand alone: they have an import, and are not files of a guide's app. */
export function snippetsIn(page: string): CodeBlock[] {
  return codeBlocksIn(page).filter(
    ({ code, language, path }) => /^tsx?$/.test(language) && /^import /m.test(code) && !path,
  )
}
