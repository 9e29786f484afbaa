// The endpoint that the Paperclip server sends jobs to. It only puts each one on the queue.
import { serve } from '@hono/node-server'
import { Queue } from 'bullmq'
import { createWorker } from 'paperclip-client/worker'

const queue = new Queue('count-lines', { connection: { url: process.env.REDIS_URL } })

const route = createWorker(
  {
    async lines(job) {
      await queue.add('count', { ticket: job.detach() }, { removeOnComplete: true })
    },
  },
  { key: process.env.PAPERCLIP_UPSTREAM_KEY },
)

serve({ fetch: route, hostname: '127.0.0.1', port: Number(process.env.PORT ?? 8000) }, ({ port }) => {
  console.log(`listening on http://127.0.0.1:${port}`)
})
