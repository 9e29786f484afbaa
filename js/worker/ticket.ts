import type { Writer } from '../wire'

/** What `job.detach()` hands to a queue, as JSON. The Python package has the same format. */
export interface Ticket extends Writer {
  /** The claim that made it. */
  after: string
  /** Whether that claim had yet to reach the job's last checkpoint. */
  replaying: boolean
}

export function parseTicket(text: string): Ticket {
  try {
    const ticket = JSON.parse(text) as Ticket
    if (URL.canParse(ticket.url) && ticket.token && ticket.after) return ticket
  } catch {
    // The parser's message would quote the text, which may hold a token.
  }
  throw new TypeError('runJob takes the string that job.detach() returned, unchanged.')
}
