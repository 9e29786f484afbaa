// Runs each document as a clip, publishes the outcome to the session, and files the document away.
import type { ClipState } from 'paperclip-client'
import { mkdirSync, readFileSync, renameSync, statSync } from 'node:fs'
import { basename, join as joinPath } from 'node:path'
import { analyze } from './analyze'
import { ANALYST, WAITING_STEP, type Dropped, type Outcome } from './contract'
import { join, setting } from './join'
import { announce } from './news'

const inbox = setting('INBOX')
const { client, agent } = join(ANALYST)

const changedAt = (path: string): number | undefined => statSync(path, { throwIfNoEntry: false })?.ctimeMs

function outcomeOf(name: string, clip: ClipState): Outcome {
  if (clip.status !== 'completed') {
    const { code, message } = clip.error ?? { code: 'CLIP_CANCELLED', message: 'The analysis was cancelled.' }
    return { type: 'error_report', name, code, message }
  }
  const table = (clip.chunks.find((chunk) => chunk.type === 'table')?.data ?? []) as { term: string }[]
  const terms = table.slice(0, 5).map((row) => row.term)
  const { words } = clip.result as { words: number }
  return { type: 'file_analysis_result', data: { name, clip_id: clip.clipId!, words, terms } }
}

agent.on<Dropped>('file_changed', async ({ file_path }) => {
  // A message names a document in the inbox, never any other file.
  const name = basename(file_path)
  const path = joinPath(inbox, name)
  const version = changedAt(path)
  // Delivery is at least once, and a document that has left the inbox is done.
  if (version === undefined) return

  const began = Date.now()
  const document = new File([readFileSync(path)], name)
  const clip = await analyze(client, document, { pace_ms: Number(process.env.PACE_MS ?? 0) })

  const outcome = outcomeOf(name, clip)
  const analyzed = outcome.type === 'file_analysis_result'
  await announce(client, agent, outcome, [
    // The file tells how long it has waited. The message cannot, since a replay has a new time.
    { service: WAITING_STEP, duration_ms: Math.max(0, Math.round(began - version)), status: 'success' },
    { service: ANALYST, duration_ms: Date.now() - began, status: analyzed ? 'success' : 'error' },
  ])

  // Last, so that a crash leaves it to be done again. If it was written to meanwhile, another message follows.
  if (changedAt(path) !== version) return
  const shelf = joinPath(inbox, analyzed ? 'analyzed' : 'failed')
  mkdirSync(shelf, { recursive: true })
  renameSync(path, joinPath(shelf, `${began}-${name}`))
})
