// Real processes: two nodes on one Redis, behind the nginx block of docs/guides/deploying.md.
import { execFileSync } from 'node:child_process'
import { chmodSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { createClient } from 'paperclip-client'
import { expect, onTestFinished, test } from 'vitest'
import { root } from '../../scripts/lib/paths'
import { startProcess } from '../../scripts/lib/process'
import { programPath } from '../../scripts/lib/programs'
import { stoppedLater } from '../support/fixtures'
import { freePort, serve } from '../support/http'
import { startServer } from '../support/server'
import { removeDir, tempDir } from '../support/temp'

const REQUEST = { clip_id: 'clp_1', model: 'scripted', messages: [{ role: 'user', content: 'Go' }] }

async function startCluster() {
  const dir = tempDir('cluster')
  onTestFinished(() => removeDir(dir))
  const port = String(await freePort())
  const startRedis = (...args) =>
    stoppedLater(
      startProcess(programPath('redis-server'), ['--bind', '127.0.0.1', '--port', port, '--save', '', ...args], {
        ready: /Ready to accept connections/,
        cwd: dir,
      }),
    )
  let redis = await startRedis()
  const jobs = []
  const worker = await stoppedLater(serve((request, response) => (request.resume(), jobs.push(response))))
  const args = ['--redis', `redis://127.0.0.1:${port}`, '--files', join(dir, 'files'), '--lease-ms', '4000']
  args.push('--upstream', worker.url, '--upstream-kind', 'worker')
  return {
    dir,
    args,
    nodes: await Promise.all([stoppedLater(startServer({ args })), stoppedLater(startServer({ args }))]),
    saveRedis: () => execFileSync('redis-cli', ['-p', port, 'SAVE']),
    async restartRedis(...args) {
      await redis.stop('SIGKILL')
      redis = await startRedis(...args)
    },
    /** The worker's side of the next job. */
    async job() {
      await expect.poll(() => jobs.length).toBeGreaterThan(0)
      const response = jobs.shift()
      return { write: (line) => response.write(JSON.stringify(line) + '\n'), isClosed: () => response.closed }
    },
  }
}

async function startNginx(dir, [first, second]) {
  const port = await freePort()
  const block = /```nginx\n([^`]*)```/
    .exec(readFileSync(join(root, 'docs/guides/deploying.md'), 'utf8'))[1]
    .replace('listen 8080', `listen 127.0.0.1:${port}`)
    .replace('127.0.0.1:8787', new URL(first.url).host)
    // As a backup, so that the test knows which node a reader uses.
    .replace('127.0.0.1:8788', `${new URL(second.url).host} backup`)
  const folders = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map((name) => `${name}_temp_path ${name};`)
  const http = `access_log off; gzip on; gzip_types *; gzip_proxied any; ${folders.join(' ')} ${block}`
  writeFileSync(join(dir, 'nginx.conf'), `daemon off; pid pid; error_log stderr notice; events {} http { ${http} }`)
  // Under root, its workers run as another user.
  chmodSync(dir, 0o755)
  const args = ['-e', 'stderr', '-p', dir, '-c', 'nginx.conf']
  await stoppedLater(startProcess(programPath('nginx-light'), args, { ready: /start worker process \d/ }))
  return { url: `http://127.0.0.1:${port}` }
}

function clientOf({ url }, options = {}) {
  const client = createClient({ baseUrl: url, ...options })
  onTestFinished(() => client.dispose())
  return client
}

const shows = (clip, text) => expect.poll(() => clip.getSnapshot().text).toBe(text)

test('through nginx with gzip, a frame arrives while its job is still running, and uploads pass', async () => {
  const cluster = await startCluster()
  const proxy = await startNginx(cluster.dir, cluster.nodes)
  const encodings = []
  const spy = async (url, init) => {
    const response = await fetch(url, init)
    encodings.push(`${response.headers.get('content-type')} ${response.headers.get('content-encoding')}`)
    return response
  }
  const client = clientOf(proxy, { fetch: spy })
  const clip = client.startClip({ ...REQUEST, file_attachments: [new File([new Uint8Array(6e6)], 'large')] })
  ;(await cluster.job()).write({ text: 'first' })
  await shows(clip, 'first')
  expect(encodings).toContain('text/event-stream gzip')
  expect((await client.inspect()).streams[0].reconnects).toBe(0)
})

test("killing a reader's node is invisible to the user", async () => {
  const cluster = await startCluster()
  const [readers, runners] = cluster.nodes
  clientOf(runners).startClip(REQUEST)
  const job = await cluster.job()
  const client = clientOf(await startNginx(cluster.dir, cluster.nodes))
  const clip = client.clip(REQUEST.clip_id)
  const errors = []
  clip.subscribe(() => clip.getSnapshot().error && errors.push(clip.getSnapshot().error))
  job.write({ text: 'one ' })
  await shows(clip, 'one ')
  await readers.kill()
  job.write({ text: 'two' })
  await shows(clip, 'one two')
  expect((await client.inspect()).streams[0].reconnects).toBeGreaterThan(0)
  job.write({ done: true })
  expect(await clip.done).toMatchObject({ status: 'completed', text: 'one two' })
  expect(errors).toEqual([])
})

test("killing a job's node interrupts the job, and a retry runs on the other", async () => {
  const cluster = await startCluster()
  const clip = clientOf(await startNginx(cluster.dir, cluster.nodes)).startClip(REQUEST)
  ;(await cluster.job()).write({ text: 'partial' })
  await shows(clip, 'partial')
  await cluster.nodes[0].kill()
  expect(await clip.done).toMatchObject({ status: 'error', text: 'partial', error: { code: 'CLIP_INTERRUPTED' } })
  clip.retry()
  ;(await cluster.job()).write({ text: 'whole', done: true })
  await expect.poll(() => clip.getSnapshot()).toMatchObject({ status: 'completed', text: 'whole' })
})

test('a cancel on one node closes the upstream request of the other', async () => {
  const cluster = await startCluster()
  const clip = clientOf(cluster.nodes[0]).startClip(REQUEST)
  const job = await cluster.job()
  clientOf(cluster.nodes[1]).clip(REQUEST.clip_id).cancel()
  await expect.poll(job.isClosed).toBe(true)
  expect((await clip.done).status).toBe('cancelled')
})

test('after Redis loses its last writes, a reader gets the new history and never a splice', async () => {
  const cluster = await startCluster()
  const [writer, live, away] = [clientOf(cluster.nodes[0]), clientOf(cluster.nodes[1]), clientOf(cluster.nodes[1])]
  const publish = async (...words) => {
    for (const data of words) await writer.publish('pc-20270102-ab', { type: 'word', data })
  }
  const sessions = [live, away].map((client) => client.session('pc-20270102-ab'))
  for (const session of sessions) session.subscribe(() => {})
  const words = () => sessions.map((session) => session.getSnapshot().envelopes.map(({ payload }) => payload.data))
  const bothShow = (...expected) => expect.poll(words).toEqual([expected, expected])

  await publish('kept')
  cluster.saveRedis()
  await publish('lost')
  await bothShow('kept', 'lost')
  away.disconnect()
  await cluster.restartRedis()
  // The log grows past the absent reader's cursor, so only the epoch can tell it.
  await publish('new', 'newer')
  away.reconnect()
  await bothShow('kept', 'new', 'newer')
})

test('a restart of Redis interrupts a running job and leaves a finished clip as it was', async () => {
  const cluster = await startCluster()
  const client = clientOf(cluster.nodes[0])
  const finished = client.startClip({ ...REQUEST, clip_id: 'clp_finished' })
  ;(await cluster.job()).write({ text: 'all', done: true })
  await finished.done
  const stored = async () => (await fetch(`${cluster.nodes[1].url}/api/v1/clip/stream?cursor=clp_finished:0`)).text()
  const before = await stored()
  expect(before).toContain('"completed"')

  const clip = client.startClip(REQUEST)
  const job = await cluster.job()
  job.write({ text: 'kept ' })
  await shows(clip, 'kept ')
  cluster.saveRedis()
  job.write({ text: 'lost' })
  await shows(clip, 'kept lost')
  await cluster.restartRedis()
  expect(await clip.done).toMatchObject({ status: 'error', text: 'kept ', error: { code: 'CLIP_INTERRUPTED' } })
  await expect.poll(job.isClosed).toBe(true)
  expect(await stored()).toBe(before)
})

test('a node refuses a Redis that may evict parts of a log', async () => {
  const cluster = await startCluster()
  await cluster.restartRedis('--maxmemory', '100mb', '--maxmemory-policy', 'allkeys-lru')
  await expect(startServer({ args: cluster.args })).rejects.toThrow('noeviction')
})
