import { randomBytes } from 'node:crypto'
import { join } from 'node:path'
import { exampleEnv } from './next-example'
import { root } from './paths'

export const chatExampleDir = join(root, 'examples/chat')

/** The variables that the app and its server share. */
export function chatExampleEnv(): Record<string, string> {
  const { PAPERCLIP_UPSTREAM_KEY: _, ...env } = exampleEnv()
  return { ...env, SESSION_SECRET: randomBytes(32).toString('hex') }
}

export function chatServerArgs(appUrl: string): string[] {
  return ['--upstream', `${appUrl}/api/chat`, '--upstream-kind', 'ai-sdk', '--allow-origin', appUrl]
}
