// The release files, as someone without Rust uses them. They hold the debug binary here, which is already built.
import { spawnSync } from 'node:child_process'
import { cpSync, existsSync, readdirSync, readFileSync, renameSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { afterAll, beforeAll, expect, inject, onTestFinished, test } from 'vitest'
import { startNext } from '../../scripts/lib/next-example'
import { runIn } from '../../scripts/lib/package'
import { root, serverBinary } from '../../scripts/lib/paths'
import { PRINTED_ADDRESS, startProcess } from '../../scripts/lib/process'
import { packServer, PLATFORMS, THIS_PLATFORM } from '../../scripts/lib/server-packages'
import { collectProblems, freePort, launchChromium, removeDir, serve, tempDir } from '../support'
import { stoppedLater } from '../support/fixtures'
import { freshApp } from './app'

const source = join(import.meta.dirname, 'empty-next')
const hasRust = (folder) => ['cargo', 'rustc'].some((program) => existsSync(join(folder, program)))
const PATH = process.env.PATH.split(delimiter)
  .filter((folder) => !hasRust(folder))
  .join(delimiter)
const env = { PATH, NODE_ENV: undefined, PAPERCLIP_UPSTREAM_KEY: 'the key', NEXT_TELEMETRY_DISABLED: '1' }
let files, dir, command

const tarballsIn = (folder) => readdirSync(folder).map((name) => join(folder, name))
// Offline, npm can take no package of these names from a registry.
const install = (cwd, args) => runIn(cwd, ['npm', 'install', '--offline', '--no-audit', ...args], env)

beforeAll(async () => {
  files = tempDir('release')
  cpSync(join(inject('sharedInstall'), 'paperclip-client.tgz'), join(files, 'paperclip-client.tgz'))
  ;[dir] = await Promise.all([freshApp(source), packServer(files, { [THIS_PLATFORM]: serverBinary('debug') })])
  await install(dir, tarballsIn(files))
  command = join(dir, 'node_modules/.bin/paperclip-server')
})

afterAll(() => [files, dir].filter(Boolean).forEach(removeDir))

const launch = (args) => startProcess(command, args, { ready: PRINTED_ADDRESS, cwd: dir, env })
const binaryPid = (launcher) => Number(readFileSync(`/proc/${launcher.pid}/task/${launcher.pid}/children`, 'utf8'))

test('an empty Next.js app runs a job that survives a reload and a crash of the server', async () => {
  const code = readdirSync(join(source, 'app'), { recursive: true }).filter((file) => /\.jsx?$/.test(file))
  const lines = code.flatMap((file) =>
    readFileSync(join(source, 'app', file), 'utf8')
      .trimEnd()
      .split('\n'),
  )
  expect(lines.length).toBeLessThan(40)

  const answers = []
  const model = await stoppedLater(serve((_request, response) => answers.push(response)))
  const url = `http://127.0.0.1:${await freePort()}`
  const args = ['--allow-origin', url, '--upstream', `${url}/api/jobs`, '--upstream-kind', 'worker']
  const server = await stoppedLater(launch(['--port', '0', ...args]))
  await stoppedLater(startNext(dir, ['dev'], url, { ...env, PAPERCLIP_URL: server.announced, MODEL_URL: model.url }))
  const browser = await launchChromium()
  onTestFinished(() => browser.close())
  const page = await browser.newPage()
  page.setDefaultTimeout(180_000)
  const problems = collectProblems(page)

  await page.goto(url)
  await page.getByRole('button', { name: 'Write' }).click()
  await expect.poll(() => answers, { timeout: 180_000 }).toHaveLength(1)
  answers[0].write('One.')
  await page.getByText('streaming: One.').waitFor()
  await page.reload()
  answers[0].write(' Two.')
  await page.getByText('streaming: One. Two.').waitFor()

  process.kill(binaryPid(server), 'SIGKILL')
  expect(await server.exited).toBe(137)
  answers[0].write(' Three.')
  await stoppedLater(launch(['--port', new URL(server.announced).port, ...args]))
  answers[0].end(' Four.')
  await page.getByText('completed: One. Two. Three. Four.', { exact: true }).waitFor()
  expect(answers).toHaveLength(1)
  expect(problems.filter((problem) => !problem.startsWith('Failed to load resource'))).toEqual([])
})

test('the command passes on arguments, signals and the exit code', async () => {
  expect(await runIn(dir, ['npx', '--no', '--', 'paperclip-server', '--version'], env)).toMatch(/^paperclip-server \d/)
  expect(spawnSync(command, ['--no-such-flag']).status).toBe(2)
  for (const signal of ['SIGTERM', 'SIGINT']) {
    const server = await stoppedLater(launch(['--port', '0']))
    expect(await server.stop(signal)).toBe(0)
    await expect.poll(server.output).toContain('shutting down')
  }
})

test('a SIGTERM for npx stops the server too', async () => {
  const options = { ready: PRINTED_ADDRESS, cwd: dir, env }
  const npx = await startProcess('npx', ['--no', '--', 'paperclip-server', '--port', '0'], options)
  await npx.stop('SIGTERM')
  await expect.poll(npx.output).toContain('shutting down')
})

test('the client has no script for npm to ask about', () => {
  const manifest = JSON.parse(readFileSync(join(dir, 'node_modules/paperclip-client/package.json'), 'utf8'))
  expect(manifest).toHaveProperty('exports')
  expect(manifest).not.toHaveProperty('scripts')
})

test("npm installs only this platform's binary, and the command says what it lacks", async () => {
  const [app, all] = [tempDir('app'), tempDir('release')]
  onTestFinished(() => [app, all].forEach(removeDir))
  const other = PLATFORMS.find((platform) => platform !== THIS_PLATFORM)
  const anyFile = join(root, 'LICENSE')
  await packServer(all, { [THIS_PLATFORM]: anyFile, [other]: anyFile })
  await runIn(app, ['npm', 'init', '--yes'])
  await install(app, ['--save-optional', ...tarballsIn(all)])
  const installed = readdirSync(join(app, 'node_modules')).filter((name) => !name.startsWith('.'))
  expect(installed).toEqual(['paperclip-server', `paperclip-server-${THIS_PLATFORM}`])

  const launcher = join(app, 'node_modules/paperclip-server/launcher.js')
  const run = (...options) => spawnSync(process.execPath, [...options, launcher], { encoding: 'utf8' })
  const elsewhere = run('--import', 'data:text/javascript,Object.defineProperty(process, "arch", { value: "mips" })')
  expect(elsewhere).toMatchObject({ status: 1, stderr: expect.stringMatching(/no binary for \w+-mips, only for /) })
  renameSync(join(app, 'node_modules', installed[1]), join(app, 'removed'))
  expect(run()).toMatchObject({ status: 1, stderr: expect.stringContaining(`Install ${installed[1]}-`) })
})

test('the workflow builds every platform', () => {
  const workflow = readFileSync(join(root, '.github/workflows/release.yml'), 'utf8')
  expect([...workflow.matchAll(/\{ platform: ([\w-]+)/g)].map(([, platform]) => platform)).toEqual(PLATFORMS)
})
