// A job in steps. It writes to the server in requests of its own, so it goes on when the server restarts.
import type { ClipState, FileData, PaperclipClient } from 'paperclip-client'
import { JobError, type Job } from 'paperclip-client/worker'
import { setTimeout as sleep } from 'node:timers/promises'
import { analyze } from '../../examples/agents/analyze'
import type { ChartPoint, Quotes, ReportInput, TermCount, TermQuestion, Totals } from '../contract'

const WATCHABLE_PACE_MS = 180
const LETTERS_PER_PIECE = 18

interface Analysis {
  summary: string
  terms: TermCount[]
  trend: ChartPoint[]
  quotes: Quotes[]
  totals: Totals
}

/** A run that follows an answer or a retry begins here again, and passes over the steps that are done. */
export async function report(job: Job, client: PaperclipClient): Promise<Totals> {
  const { summary, terms, trend, quotes, totals } = await job.step('read', () => readDocument(job, client))

  await job.step('summary', async () => {
    const pieces = inPieces(job, [...summary], LETTERS_PER_PIECE, [5, 55], 'Writing the summary')
    for await (const letters of pieces) await job.text(letters.join(''))
  })
  await job.step('terms', () => grow(job, 'table', inPieces(job, terms, 2, [55, 70], 'Ranking terms')))
  await job.step('trend', () => grow(job, 'chart', inPieces(job, trend, 1, [70, 95], 'Following terms')))
  await job.item('totals', totals)

  if (inputOf(job).asks && quotes.length > 0) {
    const question: TermQuestion = { text: 'Which term shall I quote?', terms: quotes.map(({ term }) => term) }
    const answer = await job.ask('term', question)
    const chosen = quotes.find(({ term }) => term === answer)
    if (chosen) await job.item('quotes', chosen)
  }
  return totals
}

/** This stands where an app would call its model. The result is stored, so it is paid for once. */
async function readDocument(job: Job, client: PaperclipClient): Promise<Analysis> {
  const [file] = job.files
  if (!file) throw new JobError('A report needs a document.', { suggestion: 'Attach one, and start again.' })
  await job.progress(2, 'Reading the document')
  const document = new File([await new Response(file.stream()).blob()], file.name)
  const clip = await analyze(client, document, { quotes: true })
  client.remove(clip.clipId!, { server: true }).catch(console.error)
  if (clip.error)
    throw new JobError(clip.error.message, { reason: clip.error.reason, suggestion: clip.error.suggestion })

  // The word index can be large, so it goes to the clip and not into the checkpoint.
  const index = dataOf<FileData>(clip, 'file')
  await job.file(index.name, index.mimeType, await index.blob.arrayBuffer())
  return {
    summary: clip.text,
    terms: dataOf(clip, 'table'),
    trend: dataOf(clip, 'chart'),
    quotes: dataOf(clip, 'quotes'),
    totals: clip.result as Totals,
  }
}

/** The input comes from the browser, so any of it may be missing. */
const inputOf = (job: Job): Partial<ReportInput> => job.input ?? {}

function dataOf<Data>(clip: ClipState, type: string): Data {
  return clip.chunks.find((chunk) => chunk.type === type)?.data as Data
}

/** Gives `rows` a few at a time, and moves the progress from one percentage to the other. */
async function* inPieces<Row>(
  job: Job,
  rows: Row[],
  size: number,
  [from, to]: [number, number],
  message: string,
): AsyncGenerator<Row[]> {
  for (let start = 0; start < rows.length; start += size) {
    await job.progress(Math.round(from + ((to - from) * start) / rows.length), message)
    yield rows.slice(start, start + size)
    if (inputOf(job).slow) await sleep(WATCHABLE_PACE_MS)
  }
}

/** Writes one item, which grows in place. */
async function grow(job: Job, type: string, pieces: AsyncIterable<unknown[]>): Promise<void> {
  let append = false
  for await (const rows of pieces) {
    await job.item(type, rows, { id: type, append })
    append = true
  }
}
