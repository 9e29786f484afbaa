// example.test.ts has the fourth of these, `next build --turbopack`.
import { beforeAll, describe } from 'vitest'
import { bundlerCases } from './bundler.cases'
import { setUpExample } from './rig'

const app = setUpExample()

describe.each([
  ['dev', '--turbopack'],
  ['dev', '--webpack'],
  ['build', '--webpack'],
])('next %s %s', (command, bundler) => {
  beforeAll(() => app.serve(command, bundler))
  bundlerCases(app)
})
