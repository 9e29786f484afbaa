import type { Job as WorkerJob } from 'paperclip-client/worker'
import {
  askTokens,
  hashAttachment,
  hashOf,
  publishToChannel,
  publishToSession,
  startJobs,
  writeTokens,
} from './backend'
import type { Job } from './page/job'
import { rawAnswer, type Answer } from './wire/answer'
import { paperclipAnswer } from './wire/paperclip'
import { aiSdkAnswer, durableAnswer, durableTextAnswer, tanstackAnswer } from './wire/peers'
import type { Work } from './work'

export interface Client {
  label: string
  /** Its script in page/, which finds the client's name in `job`. Without one it runs in Node. */
  page?: string
  answer: (work: Work) => Answer
  /** The text that it must end with, if its result is not the work itself. */
  expects?: (work: Work, answer: Answer) => string
  /** Done when the page asks for it. */
  cue?: (job: Job, work: Work) => Promise<void>
  /** What the real server's worker does for each job. */
  worker?: (job: WorkerJob, work: Work) => Promise<void>
}

const byteCount = (_: Work, { pieces }: Answer): string => String(pieces.reduce((sum, { length }) => sum + length, 0))

/** Paperclip has its cache on where the name has "cached" in it. */
const clients = {
  floor: { label: 'Floor', page: 'floor', answer: paperclipAnswer, expects: byteCount },
  'floor-reused': { label: 'Floor, reused buffer', page: 'floor', answer: paperclipAnswer, expects: byteCount },
  'floor-eventsource': {
    label: 'Floor, EventSource',
    page: 'floor',
    answer: paperclipAnswer,
    expects: () => 'completed',
  },
  plain: { label: 'Plain', page: 'plain', answer: paperclipAnswer },
  'plain-usual': { label: 'Plain, as usually written', page: 'plain', answer: paperclipAnswer },
  paperclip: { label: 'Paperclip', page: 'paperclip', answer: paperclipAnswer },
  cached: { label: 'Paperclip, cache on', page: 'paperclip', answer: paperclipAnswer },
  eventsource: { label: 'Paperclip, EventSource', page: 'paperclip', answer: paperclipAnswer },
  select: { label: 'Paperclip, 200 selectors', page: 'paperclip', answer: paperclipAnswer },
  vue: { label: 'Paperclip, Vue', page: 'vue', answer: paperclipAnswer },
  svelte: { label: 'Paperclip, Svelte', page: 'svelte', answer: paperclipAnswer },
  observer: { label: 'Paperclip, observer', page: 'no-framework', answer: paperclipAnswer },
  handle: { label: 'Paperclip, iterating a handle', page: 'no-framework', answer: paperclipAnswer },
  'ai-sdk': { label: 'AI SDK', page: 'ai-sdk', answer: aiSdkAnswer },
  chat: { label: 'Paperclip, usePaperclipChat', page: 'paperclip-chat', answer: aiSdkAnswer },
  'cached-chat': { label: 'Paperclip, usePaperclipChat, cache on', page: 'paperclip-chat', answer: aiSdkAnswer },
  'cached-markdown': { label: 'Paperclip, cache on', page: 'paperclip-markdown', answer: paperclipAnswer },
  'ai-sdk-markdown': { label: 'AI SDK', page: 'ai-sdk-markdown', answer: aiSdkAnswer },
  tanstack: { label: 'TanStack AI', page: 'tanstack', answer: tanstackAnswer },
  durable: { label: 'Durable Streams', page: 'durable', answer: durableAnswer },
  'durable-text': { label: 'Durable Streams, bare text', page: 'durable', answer: durableTextAnswer },
  'node-floor': { label: 'Floor, in Node', answer: paperclipAnswer, expects: byteCount },
  node: { label: 'Paperclip, in Node', answer: paperclipAnswer },
  upload: {
    label: 'Paperclip, startClip',
    page: 'upload',
    answer: rawAnswer,
    worker: hashAttachment,
    expects: ({ file }) => hashOf(file!),
  },
  worker: { label: 'Paperclip, from job.text', page: 'paperclip', answer: rawAnswer, worker: writeTokens },
  questions: { label: 'Paperclip, answer', page: 'questions', answer: rawAnswer, worker: askTokens },
  list: {
    label: 'Paperclip, useClips',
    page: 'list',
    answer: rawAnswer,
    worker: writeTokens,
    cue: startJobs,
    expects: () => 'listed',
  },
  many: { label: 'Paperclip', page: 'many', answer: rawAnswer, worker: writeTokens },
  'many-cached': { label: 'Paperclip, cache on', page: 'many', answer: rawAnswer, worker: writeTokens },
  session: { label: 'Paperclip, usePaperclipStream', page: 'messages', answer: rawAnswer, cue: publishToSession },
  channel: { label: 'Paperclip, usePaperclipEffect', page: 'messages', answer: rawAnswer, cue: publishToChannel },
  send: { label: 'Paperclip, send', page: 'send', answer: rawAnswer },
} satisfies Record<string, Client>

export type ClientName = keyof typeof clients
export const CLIENTS: Record<ClientName, Client> = clients

export const labelOf = (name: string): string => CLIENTS[name as ClientName].label
export const isOurs = (name: string): boolean => labelOf(name).startsWith('Paperclip')
