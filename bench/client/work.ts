// What the jobs produce, whatever the wire format. All of it is the same on every run.
import { createHash } from 'node:crypto'

export interface Item {
  type: string
  data: unknown
  id?: string
  append?: true
}

export interface Work {
  /** UTF-8. Now and then a character straddles two tokens, as with real tokenizers. */
  tokens?: Buffer[]
  items?: Item[]
  file?: Buffer
  /** The time between frames. Without it they are all written at once. */
  paceMs?: number
  /** The job has ended before the client asks, so a server may send it in its most compact form. */
  isBacklog?: boolean
  /** The job goes on after these tokens, until the run is over. */
  isUnfinished?: boolean
  /** As Python's `json.dumps(sort_keys=True)` writes it, with CRLF line ends. */
  isPython?: boolean
}

const PROSE = `Revenue grew by 12% in the third quarter, although the Zürich office reported weaker demand — “a pause, not
a decline”, as the summary puts it. The model compared 4,812 invoices with the ledger and found that most differences
come from rounding: amounts under €50 were converted twice. ✅ We recommend three changes to the import, and a review of
the contracts that were signed in São Paulo before March. The note from Tokyo reads 売上は前年より増加しました, and the one
from Kyiv reads дякуємо за звіт. Nothing else in the attached documents needs attention before the next meeting. 🚀
`

export const MARKDOWN = `## Findings

${PROSE}
- **Rounding:** convert each amount *once*, in \`importInvoices\`.
- **Contracts:** review those that were signed before March.

| Office | Invoices | Difference |
| --- | --- | --- |
| Zürich | 1,204 | 0.4% |
| Lisbon | 3,608 | 0.1% |

`

const piecesOf = (text: string): Buffer[] =>
  text
    .match(/\s?[A-Za-zÀ-ž]{1,7}|\s?[а-їє]{1,3}|\s?\d{1,3}|\s?[^]/gu)!
    .map((piece) => Buffer.from(piece))
    .flatMap((bytes) => (bytes.includes('🚀') ? [bytes.subarray(0, -2), bytes.subarray(-2)] : [bytes]))

export function tokens(count: number, text = PROSE): Work {
  const once = piecesOf(text)
  const pieces = Array.from({ length: count }, (_, index) => once[index % once.length]!)
  // The last one must not be half a character.
  if (Buffer.concat(pieces.slice(-2)).toString().endsWith('\ufffd')) pieces[count - 1] = Buffer.from('.')
  return { tokens: pieces }
}

/** For formats that carry whole characters. */
export function tokenTexts(work: Work): string[] {
  const decoder = new TextDecoder()
  return (work.tokens ?? []).map((token) => decoder.decode(token, { stream: true })).filter(Boolean)
}

const CITIES = ['Lisbon', 'Zürich', 'Nairobi', 'São Paulo', 'Toronto', '東京', 'Oslo']

function record(index: number): object {
  return { invoice: index, city: CITIES[index % CITIES.length], amount: ((index * 7919) % 100_000) / 100, paid: true }
}

/** With `noteBytes` each has a text of about that size too. */
export function items(count: number, noteBytes = 0): Work {
  const note = noteBytes > 0 && { note: PROSE.repeat(noteBytes / Buffer.byteLength(PROSE)) }
  return {
    items: Array.from({ length: count }, (_, index) => ({ type: 'finding', data: { ...record(index), ...note } })),
  }
}

const ROWS_PER_FRAME = 10

export function table(rows: number): Work {
  const frames = Array.from({ length: rows / ROWS_PER_FRAME }, (_, frame): Item => {
    const data = Array.from({ length: ROWS_PER_FRAME }, (_, row) => record(frame * ROWS_PER_FRAME + row))
    return { type: 'table', id: 'invoices', ...(frame > 0 && { append: true }), data }
  })
  return { items: frames }
}

export function file(bytes: number): Work {
  return { file: createHash('shake128', { outputLength: bytes }).update('paperclip').digest() }
}

/** The SHA-256 of what a client must end up with, as page/steps.ts computes it. */
export function digestOf(work: Work): string {
  const all = work.items ?? []
  const data = all[0]?.id ? [all.flatMap((item) => item.data)] : all.map((item) => item.data)
  return createHash('sha256')
    .update(Buffer.concat(work.tokens ?? []))
    .update(JSON.stringify(data))
    .update(work.file ?? '')
    .digest('hex')
}

export function digestOfText(text: string): string {
  return digestOf({ tokens: [Buffer.from(text)] })
}
