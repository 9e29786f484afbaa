// A process of its own that reads one clip in Node, and takes the same steps as a page.
import { createClient } from 'paperclip-client'
import { loadWasm } from '../../js/bridge/load'
import type { Bench, Job } from './page/job'
import { readJob, requestOf } from './page/request'
import { digestOfText } from './work'

const [job, baseUrl] = [JSON.parse(process.argv[2]!) as Job, process.argv[3]]
const isFloor = job.client === 'node-floor'
const client = createClient({ baseUrl })
let text = ''

async function countBytes(): Promise<string> {
  let count = 0
  await readJob(job, (bytes) => (count += bytes.length), baseUrl)
  return String(count)
}

const steps: Bench & { cpuMs(): number } = {
  prepare: async () => void (isFloor || (await loadWasm())),
  async run() {
    const start = performance.now()
    text = isFloor ? await countBytes() : (await client.startClip(requestOf(job)).done).text
    return { wallMs: performance.now() - start }
  },
  outcome: async () => ({
    digest: digestOfText(text),
    wasmBytes: isFloor ? 0 : (await client.inspect()).wasmBytes,
  }),
  cleanUp: async () => client.dispose(),
  cpuMs() {
    const { user, system } = process.cpuUsage()
    return (user + system) / 1000
  },
}

process.on('message', async (step: keyof typeof steps) => process.send!([await steps[step]()]))
process.once('disconnect', () => process.exit())
