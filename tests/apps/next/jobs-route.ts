// rig.ts adds this as app/api/jobs/route.ts.
import { createWorker, type Job } from 'paperclip-client/worker'

async function count(job: Job<{ probe: string; steps: number; stepMs: number }>): Promise<number> {
  let sum = 0
  for (let number = 0; number < job.input.steps; number++) {
    sum += await job.step(`step ${number}`, async () => {
      await fetch(job.input.probe, { method: 'POST', body: JSON.stringify({ label: `${number}`, pid: process.pid }) })
      job.text(`${number} `)
      await new Promise((resolve) => setTimeout(resolve, job.input.stepMs))
      return number
    })
  }
  return sum
}

export const POST = createWorker({ count }, { key: process.env.PAPERCLIP_UPSTREAM_KEY })
