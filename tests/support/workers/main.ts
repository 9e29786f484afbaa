// The scripted job in a process of its own, for tests to kill.
import { serve } from '@hono/node-server'
import { createWorker } from 'paperclip-client/worker'
import { scriptedJob } from './script'

const { PORT, PAPERCLIP_UPSTREAM_KEY, PAUSE_AFTER_MS } = process.env
const pauseAfterMs = PAUSE_AFTER_MS ? Number(PAUSE_AFTER_MS) : undefined
const worker = createWorker({ script: scriptedJob }, { key: PAPERCLIP_UPSTREAM_KEY, pauseAfterMs })

serve({ fetch: worker, hostname: '127.0.0.1', port: Number(PORT) }, ({ port }) => {
  console.log(`listening on http://127.0.0.1:${port}`)
})
