import { createWorker } from 'paperclip-client/worker'

async function story(job) {
  const answer = await fetch(process.env.MODEL_URL, { method: 'POST', body: job.input })
  await job.pipe(answer.body.pipeThrough(new TextDecoderStream()))
}

export const POST = createWorker({ story }, { key: process.env.PAPERCLIP_UPSTREAM_KEY })
