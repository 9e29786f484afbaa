import type { ClipState } from 'paperclip-client'

const WORDS = {
  idle: '',
  starting: 'Not sent yet',
  queued: 'Waiting',
  processing: 'Working',
  streaming: 'Working',
  completed: 'Completed',
  error: 'Failed',
  cancelled: 'Cancelled',
}

export function statusOf({ status, question }: { status: ClipState['status']; question?: unknown }): string {
  return question ? 'Needs your answer' : WORDS[status]
}
