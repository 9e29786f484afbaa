// A BullMQ worker that counts the lines of each attachment. Kill it, and another goes on from the last file.
import { Worker } from 'bullmq'
import { runJob, type Job, type JobFile } from 'paperclip-client/worker'

async function countLines(job: Job, file: JobFile): Promise<number> {
  job.text(`${file.name} has `)
  const lines = (await file.text()).split('\n').length - 1
  job.text(`${lines} lines. `)
  return lines
}

async function countAll(job: Job): Promise<{ lines: number }> {
  let lines = 0
  for (const file of job.files) lines += await job.step(file.name, () => countLines(job, file))
  return { lines }
}

const worker = new Worker<{ ticket: string }>('count-lines', ({ data }) => runJob(data.ticket, countAll), {
  connection: { url: process.env.REDIS_URL },
})
await worker.waitUntilReady()
console.log('ready')
