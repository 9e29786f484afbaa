import { join } from 'node:path'
import { createClient } from 'paperclip-client'
import { afterAll, beforeAll, describe, expect, test } from 'vitest'
import { root } from '../../scripts/lib/paths'
import { PRINTED_ADDRESS, startProcess } from '../../scripts/lib/process'
import { python } from '../../scripts/lib/python'
import { startServer } from '../support/server'

const env = { PAPERCLIP_UPSTREAM_KEY: 'a-shared-secret', PORT: '0', PYTHONDONTWRITEBYTECODE: '1' }
const options = { cwd: join(root, 'examples/workers'), env, ready: PRINTED_ADDRESS }

const workers = {
  Node: () => startProcess(process.execPath, ['worker.mjs'], options),
  FastAPI: () => startProcess(python, ['-m', 'uvicorn', 'worker:app', '--port', '0'], options),
}

describe.each(Object.entries(workers))('the %s worker', (_, startWorker) => {
  let worker, server, client
  beforeAll(async () => {
    worker = await startWorker()
    server = await startServer({ args: ['--upstream', worker.announced, '--upstream-kind', 'worker'], env })
    client = createClient({ baseUrl: server.url })
  })
  afterAll(async () => {
    client?.dispose()
    await Promise.all([server?.stop(), worker?.stop()])
  })

  test('reads an inline file and an uploaded one, and its output reaches the client', async () => {
    const files = [new File(['a\nb\n'], 'é.txt'), new File(['123456789\n'.repeat(600_000)], 'large.txt')]
    const messages = [{ role: 'user', content: 'Count' }]
    const state = await client.startClip({ model: 'lines', messages, file_attachments: files }).done
    expect(state).toMatchObject({ status: 'completed', result: { files: 2 } })
    expect(state.text).toBe('é.txt has 2 lines. large.txt has 600000 lines. ')
    const item = (type) => state.chunks.find((chunk) => chunk.type === type).data
    expect(item('table').map((row) => row.lines)).toEqual([2, 600_000])
    expect(await item('file').blob.text()).toBe('é.txt: 2 lines\nlarge.txt: 600000 lines\n')
  })

  const post = (key, file_attachments) =>
    fetch(worker.announced, {
      method: 'POST',
      headers: { 'content-type': 'application/json', authorization: `Bearer ${key}` },
      body: JSON.stringify({ file_attachments }),
    })

  test('refuses a caller without the key', async () => {
    expect((await post('wrong', [])).status).toBe(401)
  })

  test('ends with an error line when its job fails', async () => {
    const response = await post(env.PAPERCLIP_UPSTREAM_KEY, [{ name: 'gone', url: `${server.url}/missing` }])
    const last = JSON.parse((await response.text()).trim().split('\n').at(-1))
    expect(last.error).toEqual({ code: 'CLIP_FAILED', message: expect.stringContaining('Cannot fetch gone') })
  })
})
