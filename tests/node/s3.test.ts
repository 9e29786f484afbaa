// Uploads in a real S3 server, SeaweedFS, which checks each request's signature.
import { execFile } from 'node:child_process'
import { createHash, randomBytes } from 'node:crypto'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { json } from 'node:stream/consumers'
import { promisify } from 'node:util'
import { createClient } from 'paperclip-client'
import { signToken } from 'paperclip-client/token'
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest'
import { serverBinary } from '../../scripts/lib/paths'
import { startProcess } from '../../scripts/lib/process'
import { s3ServerPath } from '../../scripts/lib/programs'
import { freePort, serve } from '../support/http'
import { startServer } from '../support/server'
import { removeDir, tempDir } from '../support/temp'

const KEYS = { accessKey: 'paperclip-test', secretKey: 'paperclip-test-secret' }
const sha256 = (bytes) => createHash('sha256').update(bytes).digest('hex')

let dir, s3, worker, filerUrl, env

beforeAll(async () => {
  dir = tempDir('s3')
  const identity = {
    name: 'paperclip',
    credentials: [KEYS],
    actions: ['Read:uploads', 'Write:uploads', 'List:uploads'],
  }
  writeFileSync(join(dir, 's3.json'), JSON.stringify({ identities: [identity] }))
  const ports = {}
  for (const part of ['master', 'volume', 'filer', 's3']) {
    for (const flag of [`${part}.port`, `${part}.port.grpc`]) ports[flag] = await freePort()
  }
  const flags = { ...ports, ip: '127.0.0.1', dir, 's3.config': 's3.json', 's3.port.iceberg': 0 }
  Object.assign(flags, {
    'volume.max': 100,
    'master.volumeSizeLimitMB': 64,
    'master.peers': 'none',
    'master.telemetry': false,
  })
  const args = ['server', '-s3', ...Object.entries(flags).map(([flag, value]) => `-${flag}=${value}`)]
  s3 = await startProcess(s3ServerPath(), args, { ready: /Start Seaweed S3 API Server/, cwd: dir })
  filerUrl = `http://127.0.0.1:${ports['filer.port']}`
  expect((await fetch(`${filerUrl}/buckets/uploads/`, { method: 'POST' })).ok).toBe(true)
  env = {
    AWS_ENDPOINT: `http://127.0.0.1:${ports['s3.port']}`,
    AWS_ALLOW_HTTP: 'true',
    AWS_REGION: 'us-east-1',
    AWS_ACCESS_KEY_ID: KEYS.accessKey,
    AWS_SECRET_ACCESS_KEY: KEYS.secretKey,
  }
  // SeaweedFS can take longer over its first write than a node waits at its start.
  const writes = async () => {
    const node = await startServer({ args: ['--files', 's3://uploads/first'], env })
    await node.stop()
    expect(node.output()).toContain('listening on')
  }
  await vi.waitFor(writes, { timeout: 90_000, interval: 500 })
  worker = await serve(async (request, response) => {
    const [file] = (await json(request)).file_attachments
    const bytes = Buffer.from(await (await fetch(file.url)).arrayBuffer())
    response.end(JSON.stringify({ done: true, result: sha256(bytes) }) + '\n')
  })
}, 120_000)

afterAll(async () => {
  await Promise.all([s3?.stop('SIGKILL'), worker?.stop()])
  removeDir(dir)
})

async function startNode(files, args = [], variables = {}) {
  const flags = ['--files', files, '--upstream', worker.url, '--upstream-kind', 'worker', ...args]
  const node = await startServer({ args: flags, env: { ...env, ...variables } })
  onTestFinished(() => node.stop())
  return node
}

const putPart = (node, part, body) => fetch(`${node.url}/api/v1/clip/files/fil_1/${part}`, { method: 'PUT', body })

function startWithParts(node, parts, size) {
  const file = { name: 'a', mime_type: 'text/plain', file_id: 'fil_1', parts, size }
  const body = JSON.stringify({ clip_id: 'clp_1', model: 'hash', messages: [], file_attachments: [file] })
  return fetch(`${node.url}/api/v1/clip/start`, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body,
  })
}

/** The objects under a folder of the bucket, as SeaweedFS's own API lists them. */
async function objectsIn(folder) {
  const listing = await fetch(filerUrl + folder, { headers: { accept: 'application/json' } })
  const entries = listing.ok ? ((await listing.json()).Entries ?? []) : []
  const isFolder = (entry) => entry.Mode >= 2 ** 31
  return (
    await Promise.all(entries.map((entry) => (isFolder(entry) ? objectsIn(`${entry.FullPath}/`) : entry.FullPath)))
  ).flat()
}

test('a large file goes from the client through the bucket to its worker, unchanged', async () => {
  const node = await startNode('s3://uploads/large')
  const client = createClient({ baseUrl: node.url })
  onTestFinished(() => client.dispose())
  const bytes = randomBytes(10e6)
  const request = { model: 'hash', messages: [], file_attachments: [new File([bytes], 'large.bin')] }
  expect(await client.startClip(request).done).toMatchObject({ status: 'completed', result: sha256(bytes) })
  expect(await objectsIn('/buckets/uploads/large/')).toHaveLength(3)
})

test('parts that two nodes took make one file, which is erased with its clip', async () => {
  const [first, second] = await Promise.all([startNode('s3://uploads/shared'), startNode('s3://uploads/shared')])
  expect((await putPart(first, 1, 'world')).status).toBe(204)
  expect((await (await startWithParts(first, 2, 11)).json()).error.message).toContain('Part 0')
  expect((await putPart(second, 0, 'hello ')).status).toBe(204)
  expect(await (await startWithParts(first, 2, 11)).text()).toContain(sha256('hello world'))
  expect((await fetch(`${first.url}/api/v1/clip/clp_1`, { method: 'DELETE' })).status).toBe(204)
  expect(await objectsIn('/buckets/uploads/shared/')).toEqual([])
})

test("erasing a user erases their parts, and nobody else's", async () => {
  const secret = 'a secret for tests, of more than thirty-two bytes'
  const node = await startNode('s3://uploads/users', [], { PAPERCLIP_JWT_SECRET: secret })
  async function statusOf(claims, method, path, body?) {
    const headers = { authorization: `Bearer ${await signToken(claims, secret)}` }
    return (await fetch(`${node.url}/api/v1/clip/${path}`, { method, headers, body })).status
  }
  expect(await statusOf({ sub: 'bo' }, 'PUT', 'files/fil_1/0', 'kept')).toBe(204)
  const kept = await objectsIn('/buckets/uploads/users/')
  for (const id of ['fil_1', 'fil_2']) expect(await statusOf({ sub: 'ana' }, 'PUT', `files/${id}/0`, 'gone')).toBe(204)
  expect(await statusOf({ sub: 'ana', eraseUser: true }, 'DELETE', 'user/data')).toBe(204)
  expect([kept.length, await objectsIn('/buckets/uploads/users/')]).toEqual([1, kept])
})

test('expiry erases old parts, and nothing outside its own prefix', async () => {
  const keeper = await startNode('s3://uploads/brief-not')
  const node = await startNode('s3://uploads/brief', ['--retention-ms', '3000'])
  for (const each of [keeper, node]) expect((await putPart(each, 0, 'old')).status).toBe(204)
  await expect.poll(() => objectsIn('/buckets/uploads/brief/')).toEqual([])
  expect(await objectsIn('/buckets/uploads/brief-not/')).toHaveLength(1)
})

test.each([
  ['bucket', 's3://missing/a', {}, 'AccessDenied'],
  ['key', 's3://uploads/a', { AWS_SECRET_ACCESS_KEY: 'wrong' }, 'SignatureDoesNotMatch'],
])('a wrong %s stops the start, and says why', async (_, files, variables, cause) => {
  const options = { cwd: dir, env: { ...env, ...variables } }
  const started = promisify(execFile)(serverBinary('debug'), ['--port', '0', '--files', files], options)
  onTestFinished(() => void started.child.kill())
  await expect(started).rejects.toThrow(new RegExp(`cannot keep uploads in ${files}.*${cause}`, 's'))
})
