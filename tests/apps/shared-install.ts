// Runs once before the app tests. It packs the package and installs Next.js, so that each app need not.
import { cpSync } from 'node:fs'
import { join } from 'node:path'
import type { TestProject } from 'vitest/node'
import { exampleDir } from '../../scripts/lib/next-example'
import { installApp, packInto } from '../../scripts/lib/package'
import { removeDir, tempDir } from '../support/temp'

declare module 'vitest' {
  interface ProvidedContext {
    /** A folder with `paperclip-client.tgz`, and the `node_modules` of the Next.js example. */
    sharedInstall: string
  }
}

export default async function setUp(project: TestProject): Promise<() => void> {
  const dir = tempDir('install')
  cpSync(join(exampleDir, 'package.json'), join(dir, 'package.json'))
  await packInto(dir)
  await installApp(dir)
  project.provide('sharedInstall', dir)
  return () => removeDir(dir)
}
