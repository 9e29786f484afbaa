import { Failure } from './errors'
import { fingerprint } from './fingerprint'
import type { Message } from './log'

interface OpenQuestion {
  id: string
  resolve(value: unknown): void
}

/** The questions of one attempt. One is open at a time, and its first answer wins. */
export class Questions {
  private open?: OpenQuestion
  /** The answer to each closed question, which is undefined if it timed out. */
  private readonly answers = new Map<string, unknown>()

  constructor(private readonly send: (frame: Message) => void) {}

  ask(id: string, data: unknown): Promise<unknown> {
    if (this.answers.has(id)) return Promise.resolve(this.answers.get(id))
    if (this.open) throw new Error(`The question ${this.open.id} is still open. A job asks one question at a time.`)
    this.send({ type: 'question', question: { id, data } })
    return new Promise((resolve) => (this.open = { id, resolve }))
  }

  answer(id: string, value: unknown, hasEnded: boolean): void {
    if (this.open?.id === id && !hasEnded) return this.close(value)
    const winner = this.answers.get(id)
    if (winner !== undefined && fingerprint(winner) === fingerprint(value)) return
    let message = `The job has not asked the question ${id}.`
    if (winner !== undefined) message = `The question ${id} already has another answer.`
    else if (this.answers.has(id) || this.open?.id === id) message = `The question ${id} is closed.`
    throw new Failure('CLIP_CONFLICT', { message })
  }

  /** Closes the open question, with no value if it has timed out. */
  close(value?: unknown): void {
    if (!this.open) throw new Error('The clip has no open question. Call ask() first.')
    const { id, resolve } = this.open
    this.send({ type: 'answered', question_id: id, value })
    this.open = undefined
    this.answers.set(id, value)
    resolve(value)
  }
}
