// One Next.js app that holds the files of every guide, each guide under a path of its own, so that one build serves all.
import { cpSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { exampleDir } from '../../scripts/lib/next-example'
import { runIn } from '../../scripts/lib/package'
import { root, serverBinary } from '../../scripts/lib/paths'
import { PRINTED_ADDRESS, startProcess, type RunningProcess } from '../../scripts/lib/process'
import { codeBlocksIn, type CodeBlock } from '../../scripts/lib/snippets'
import { freePort, removeDir, tempDir } from '../support'
import { freshApp } from './app'

/** Each guide, with the guides that it tells the reader to start from. */
const EARLIER_GUIDES = {
  'first-job': [],
  'long-jobs': ['first-job'],
  approvals: ['first-job', 'long-jobs'],
  queues: ['first-job', 'long-jobs'],
  logins: ['first-job'],
  offline: ['first-job'],
}

/** The long job's steps are slow so that a person has time to stop the app. */
const SHORTER_STEPS = { 'setTimeout(resolve, 5000)': 'setTimeout(resolve, 2000)' }

type Guide = keyof typeof EARLIER_GUIDES
type Replacements = Record<string, string>

export interface GuideApp {
  dir: string
  url: string
  serverUrl: string
  /** A guide's commands that run `paperclip-server`, with this app's ports and the path of `routesOf`. */
  serverCommands(guide: string, routesOf?: Guide): string[]
  startServer(command: string, env?: Record<string, string>): Promise<RunningProcess>
  run(command: string): Promise<string>
  startNext(): Promise<RunningProcess>
  /** Erases the secrets and the data that following a guide has left. */
  reset(): void
}

const blocksOf = (guide: string): CodeBlock[] => codeBlocksIn(`docs/guides/${guide}.md`)

export function replaceAll(text: string, replacements: Replacements): string {
  return Object.entries(replacements).reduce((result, [from, to]) => result.replaceAll(from, to), text)
}

/** Points the app's own addresses, such as `/api/jobs`, at a guide's copy of them. */
const withRoutesOf = (guide: string, text: string): string =>
  text.replace(/\/(api\/\w|share\?|guest\?)/g, `/${guide}/$1`)

/** Runs this checkout's server. With `exec`, a signal reaches the server and not the shell. */
const withBinary = (command: string): string =>
  command.replace(/^(.*?)(?:npx )?paperclip-server /m, `exec $1"${serverBinary('debug')}" `)

function applyDiff(file: string, diff: string): string {
  const [removed, added] = [/^- (.*)$/m, /^\+ (.*)$/m].map((line) => line.exec(diff)![1]!)
  if (!file.includes(removed!)) throw new Error(`The guide changes a line that the file lacks: ${removed}`)
  return file.replace(removed!, added!)
}

/** The files that a reader has at the end of a guide. */
function filesOf(guide: Guide): Map<string, string> {
  const files = new Map<string, string>()
  for (const { path, code, language } of [...EARLIER_GUIDES[guide], guide].flatMap(blocksOf)) {
    if (path) files.set(path, language === 'diff' ? applyDiff(files.get(path)!, code) : code)
  }
  return files
}

function writeGuides(dir: string, addresses: Replacements): void {
  for (const guide of Object.keys(EARLIER_GUIDES) as Guide[]) {
    for (const [path, code] of filesOf(guide)) {
      const file = join(dir, path.replace(/^app\//, `app/${guide}/`))
      mkdirSync(dirname(file), { recursive: true })
      writeFileSync(file, withRoutesOf(guide, replaceAll(code, { ...addresses, ...SHORTER_STEPS })))
    }
  }
}

/** The guides' files, installed with the Next.js example's packages and with those that the guide to queues adds. */
async function installGuides(addresses: Replacements): Promise<string> {
  const source = tempDir('guides')
  writeGuides(source, addresses)
  cpSync(join(exampleDir, 'package.json'), join(source, 'package.json'))
  writeFileSync(join(source, 'tsconfig.json'), JSON.stringify({ compilerOptions: { strict: true } }))
  // A new Next.js app has this setting, which is strict about what may happen while a page is prerendered.
  writeFileSync(join(source, 'next.config.mjs'), 'export default { cacheComponents: true }')
  const { devDependencies } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'))
  const queuePackages = ['bullmq', 'ioredis'].map((name) => `${name}@${devDependencies[name]}`)
  return freshApp(source, queuePackages).finally(() => removeDir(source))
}

export async function buildGuideApp(redisUrl: string): Promise<GuideApp> {
  const [appPort, serverPort] = [String(await freePort()), String(await freePort())]
  const [url, serverUrl] = [`http://localhost:${appPort}`, `http://127.0.0.1:${serverPort}`]
  const addresses = {
    'http://localhost:3000': url,
    'http://127.0.0.1:8787': serverUrl,
    'redis://127.0.0.1:6379': redisUrl,
  }
  const dir = await installGuides(addresses)
  const next = join(dir, 'node_modules/.bin/next')
  const nextEnv = { NODE_ENV: undefined, NEXT_TELEMETRY_DISABLED: '1' }

  await runIn(dir, [next, 'build'], nextEnv)

  return {
    dir,
    url,
    serverUrl,
    serverCommands: (guide, routesOf) =>
      blocksOf(guide)
        .filter(({ language, code }) => language === 'sh' && code.includes('paperclip-server '))
        .map(({ code }) => withRoutesOf(routesOf ?? guide, replaceAll(code, addresses))),
    startServer: (command, env) =>
      startProcess('bash', ['-ec', withBinary(command)], {
        cwd: dir,
        ready: PRINTED_ADDRESS,
        env: { PAPERCLIP_PORT: serverPort, ...env },
      }),
    run: (command) => runIn(dir, ['bash', '-ec', withBinary(command)]),
    startNext: () =>
      startProcess(next, ['start', '--hostname', 'localhost', '--port', appPort], {
        cwd: dir,
        ready: /Ready in/,
        env: nextEnv,
      }),
    reset() {
      for (const name of ['.env.local', 'paperclip-data']) rmSync(join(dir, name), { recursive: true, force: true })
    },
  }
}
