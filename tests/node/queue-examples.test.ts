// The examples of examples/queues on a real Redis, with their queue workers killed in mid-job.
import { join } from 'node:path'
import { createClient } from 'paperclip-client'
import { expect, onTestFinished, test } from 'vitest'
import { root } from '../../scripts/lib/paths'
import { PRINTED_ADDRESS, startProcess } from '../../scripts/lib/process'
import { python, pythonEnv } from '../../scripts/lib/python'
import { startRedis, startServer } from '../support'
import { startFaultyProxy } from '../support/faulty-proxy'
import { stoppedLater } from '../support/fixtures'
import { startAsgiWorker, WORKER_ENV, workerArgs } from '../support/workers'
import { shows } from './rig'

const folder = join(root, 'examples/queues')

const startNode = (file, ready, env) =>
  startProcess(process.execPath, ['--import', 'tsx', join(folder, file)], { cwd: root, ready, env })

const examples = {
  BullMQ: {
    async startRoute(env) {
      const route = await startNode('bullmq-route.ts', PRINTED_ADDRESS, { ...env, ...WORKER_ENV, PORT: '0' })
      return { url: route.announced, stop: route.stop }
    },
    startQueueWorker: (env) => startNode('bullmq-worker.ts', /ready/, env),
  },
  Celery: {
    startRoute: (env) => startAsgiWorker(folder, 'celery_route:app', env),
    startQueueWorker(env) {
      const args = '-m celery --app celery_tasks worker --concurrency 1 --without-mingle --loglevel info'.split(' ')
      return startProcess(python, args, { cwd: folder, ready: / ready\./, env: { ...env, ...pythonEnv } })
    },
  },
}

test.for(Object.entries(examples))('a job on %s outlives two kills of its worker', async ([, example]) => {
  const env = { REDIS_URL: (await stoppedLater(startRedis())).url }
  const route = await stoppedLater(example.startRoute(env))
  const proxy = await stoppedLater(startFaultyProxy(''))
  const args = [...workerArgs(route.url), '--public-url', proxy.url]
  proxy.api = (await stoppedLater(startServer({ args, env: WORKER_ENV }))).url
  const client = createClient({ baseUrl: proxy.api })
  onTestFinished(() => client.dispose())

  // The first download of each of these files hangs, so that each kill falls inside a step.
  const hanging = [1, 3]
  const downloads = []
  proxy.intercept = ({ url }) => {
    const index = /attachments\/(\d+)$/.exec(url.pathname)?.[1]
    if (index === undefined) return false
    const isFirst = !downloads.includes(Number(index))
    downloads.push(Number(index))
    return isFirst && hanging.includes(Number(index))
  }

  const files = [0, 1, 2, 3, 4].map((lines) => new File(['line\n'.repeat(lines)], `${lines}.txt`))
  const sentences = files.map(({ name }, lines) => `${name} has ${lines} lines. `)
  const handle = client.startClip({ model: 'lines', input: {}, file_attachments: files }, { autoRetry: false })
  for (const index of hanging) {
    const worker = await stoppedLater(example.startQueueWorker(env), 'SIGKILL')
    await shows(handle, { text: `${sentences.slice(0, index).join('')}${index}.txt has ` })
    await expect.poll(() => downloads.at(-1)).toBe(index)
    await worker.stop('SIGKILL')
  }
  await stoppedLater(example.startQueueWorker(env), 'SIGKILL')

  expect(await handle.done).toMatchObject({ status: 'completed', text: sentences.join(''), result: { lines: 10 } })
  expect(downloads).toEqual([0, 1, 1, 2, 3, 3, 4])
})
