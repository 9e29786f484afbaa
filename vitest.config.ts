import { defineConfig, type TestProjectInlineConfiguration } from 'vitest/config'
import { sourceAliases } from './scripts/lib/entries.ts'

type ProjectOptions = TestProjectInlineConfiguration['test']

/** The tests in `tests/<name>`. Timeouts are generous: they catch a hang, never a slow machine. */
function project(name: string, timeout: number, options: ProjectOptions = {}): TestProjectInlineConfiguration {
  const include = [`tests/${name}/**/*.test.{ts,tsx,js,jsx}`]
  return { extends: true, test: { name, include, testTimeout: timeout, hookTimeout: timeout, ...options } }
}

export default defineConfig({
  resolve: { alias: sourceAliases },
  test: {
    maxWorkers: 2,
    expect: { poll: { timeout: 30_000 } },
    projects: [
      project('node', 60_000),
      project('snippets', 60_000, { environment: 'jsdom' }),
      project('browser', 180_000),
      project('apps', 600_000, { globalSetup: 'tests/apps/shared-install.ts' }),
      {
        test: {
          name: 'types',
          include: [],
          typecheck: { enabled: true, include: ['tests/types/**/*.test-d.{ts,tsx}'] },
        },
      },
    ],
  },
})
