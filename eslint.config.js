import js from '@eslint/js'
import reactHooks from 'eslint-plugin-react-hooks'
import { defineConfig, globalIgnores } from 'eslint/config'
import globals from 'globals'
import typescript from 'typescript-eslint'

/** Refuses in `files` each import whose path matches `regex`. */
function publicEntryOnly(files, regex) {
  const message = 'A binding imports only js/index.ts. Export what it needs from there.'
  return { files, rules: { 'no-restricted-imports': ['error', { patterns: [{ regex, message }] }] } }
}

export default defineConfig(
  globalIgnores(['target', 'pkg', 'tests/snippets', '**/dist', '**/.next', '**/next-env.d.ts']),
  js.configs.recommended,
  typescript.configs.recommended,
  {
    languageOptions: { globals: { ...globals.browser, ...globals.node } },
    plugins: { 'react-hooks': reactHooks },
    rules: {
      'react-hooks/rules-of-hooks': 'error',
      'react-hooks/exhaustive-deps': 'error',
      '@typescript-eslint/no-unused-vars': ['error', { argsIgnorePattern: '^_', ignoreRestSiblings: true }],
    },
  },
  publicEntryOnly(['react-hooks/**'], '^(\\.\\./)+(js/(?!index$|ai-sdk$)|pkg/)'),
  publicEntryOnly(['js/ai-sdk/**', 'js/vue/**', 'js/svelte/**'], '^\\.\\./(?!index$)'),
  // The hooks of other frameworks have the same names as React's, but not its rules.
  { files: ['tests/**/vue*', 'tests/**/svelte*', 'bench/**/vue*'], rules: { 'react-hooks/rules-of-hooks': 'off' } },
  { files: ['**/*.cjs'], rules: { '@typescript-eslint/no-require-imports': 'off' } },
)
