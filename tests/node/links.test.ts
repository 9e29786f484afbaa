// Every link in the repository's Markdown, and every mention of a page in its code, leads somewhere.
import { existsSync, readFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import GithubSlugger from 'github-slugger'
import { marked } from 'marked'
import { globSync } from 'tinyglobby'
import { expect, test } from 'vitest'
import { root } from '../../scripts/lib/paths'
import { manualPages } from '../../scripts/lib/snippets'

const ignore = ['**/{node_modules,target,dist,pkg,release}', 'tests/snippets']
const files = globSync('**/*.{md,ts,tsx,js,mjs,py,rs,toml,html}', { cwd: root, ignore })
const read = (file) => readFileSync(join(root, file), 'utf8')

function tokensIn(page, types) {
  const found = []
  marked.walkTokens(marked.lexer(read(page)), (token) => void (types.includes(token.type) && found.push(token)))
  return found
}

function anchorsIn(page) {
  const slugger = new GithubSlugger()
  return tokensIn(page, ['heading']).map(({ text }) => slugger.slug(text))
}

/** A page's links into the repository, as paths from the root with any anchor. */
function linksIn(page) {
  return tokensIn(page, ['link', 'image'])
    .filter(({ href }) => !URL.canParse(href))
    .map(({ href }) => (href.startsWith('#') ? page + href : join(dirname(page), href)))
}

const mentionsIn = (file) => read(file).match(/(?<![\w/])docs\/[\w/-]+\.md(#[\w-]+)?/g) ?? []

function isBroken(link) {
  const [path, anchor] = link.split('#')
  return !existsSync(join(root, path)) || (anchor !== undefined && !anchorsIn(path).includes(anchor))
}

test('every link leads to a file and a heading that exist', () => {
  const broken = files.flatMap((file) =>
    (file.endsWith('.md') ? linksIn(file) : mentionsIn(file)).filter(isBroken).map((link) => `${file} → ${link}`),
  )
  expect(broken).toEqual([])
})

test('the README links to every page of the manual', () => {
  const linked = ['README.md', ...linksIn('README.md')]
  expect(manualPages().filter((page) => !linked.includes(page))).toEqual([])
})
