// A server goes back to a backup, under a browser that has cached more than the backup holds.
import { cpSync } from 'node:fs'
import { join } from 'node:path'
import { createClient } from 'paperclip-client'
import { expect, onTestFinished } from 'vitest'
import { runIn } from '../../scripts/lib/package'
import { serverBinary } from '../../scripts/lib/paths'
import { programPath } from '../../scripts/lib/programs'
import { removeDir, startRedis, tempDir } from '../support'
import { startFaultyProxy } from '../support/faulty-proxy'
import { stoppedLater } from '../support/fixtures'
import { startScriptedServer } from '../support/scripted-worker'
import { eventually, rig } from './rig'

const test = rig()

async function onSqlite() {
  const server = await stoppedLater(startScriptedServer())
  return {
    server,
    backUp: () => runIn(server.dir, [serverBinary('debug'), 'backup', 'backup']),
    async restore() {
      await server.kill()
      removeDir(join(server.dir, 'paperclip-data'))
      cpSync(join(server.dir, 'backup'), join(server.dir, 'paperclip-data'), { recursive: true })
      await server.restart()
    },
  }
}

async function onRedis() {
  const [redis, dir] = [await stoppedLater(startRedis()), tempDir('backup')]
  onTestFinished(() => removeDir(dir))
  const server = await stoppedLater(startScriptedServer({ args: ['--redis', redis.url] }))
  const cli = (...args) => runIn(dir, [programPath('redis-tools'), '-u', redis.url, ...args])
  // Redis would wait five seconds for more replicas.
  await cli('config', 'set', 'repl-diskless-sync-delay', '0')
  return {
    server,
    backUp: () => cli('--rdb', 'dump.rdb'),
    async restore() {
      await server.kill()
      await redis.stop()
      await stoppedLater(startRedis({ port: Number(new URL(redis.url).port), dir }))
      await server.restart()
    },
  }
}

test.for([
  ['SQLite', onSqlite],
  ['Redis', onRedis],
])('on %s, a cache that is ahead of the backup takes the restored history', async ([, start], { open, pages }) => {
  const { server, backUp, restore } = await start()
  const proxy = await stoppedLater(startFaultyProxy(server.url, pages.url))
  const config = { scope: 'ana', hook: { key: 'report', autoRetry: false } }
  const [job, tab] = [server.job(), await open(config, proxy.url)]
  const clipId = await tab.start(job.request)
  const run = (count) => eventually(() => expect(job.runs).toHaveLength(count))
  await run(1)
  await job.write({ text: 'Intro. ' }, { ask: 'side', data: null })
  await tab.shows({ question: { id: 'side' } })
  await backUp()

  await tab.run(() => app.answer('left'))
  await run(2)
  await job.write({ text: 'Left. ', progress: 40 })
  await tab.hasCached({ clipId, progress: 40 })
  await tab.page.close()

  // The restored log grows past the cache's end, with other messages under the same numbers.
  await restore()
  const elsewhere = createClient({ baseUrl: server.url })
  onTestFinished(() => elsewhere.dispose())
  const handle = elsewhere.clip(clipId)
  onTestFinished(handle.subscribe(() => {}))
  await eventually(() => expect(handle.getSnapshot().question).toMatchObject({ id: 'side' }))
  await handle.answer('right')
  await run(3)
  await job.write({ text: 'Right. ' }, { text: 'Further. ' }, { text: 'End.' }, { done: true })

  const reopened = await open({ ...config, hook: { clipId } }, proxy.url)
  const restored = { status: 'completed', text: 'Intro. Right. Further. End.' }
  await reopened.shows(restored)
  await reopened.hasCached({ clipId, status: 'completed' })
  await server.kill()
  await reopened.reload()
  await reopened.shows(restored)
})
