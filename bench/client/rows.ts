import type { BrowserName } from './browser'
import type { ClientName } from './clients'
import { file, items, MARKDOWN, table, tokens, type Work } from './work'

export interface Row {
  id: string
  title: string
  work: () => Work
  clients: ClientName[]
  /** Default: Chromium. */
  browser?: BrowserName
  runs?: number
  needsServer?: true
  /** Its figures are also given as this many a second. */
  count?: number
  /** On a slow link and CPU, with the result laid out and painted. Paperclip then has its real server. */
  isSlow?: true
  /** Paperclip has its real server, with the same route behind it that `useChat` calls directly. */
  isChat?: true
  /** What is timed in place of a job on a loaded page: a click one second into a first visit, or a reload mid-job. */
  visit?: 'first' | 'reload'
}

const OURS: ClientName[] = ['floor', 'plain', 'paperclip', 'cached']
const BYTE_HEAVY: ClientName[] = ['floor', 'floor-reused', 'plain-usual', 'plain', 'paperclip', 'cached']
const LIBRARIES: ClientName[] = ['ai-sdk', 'tanstack', 'durable']
const INTERFACES: ClientName[] = ['paperclip', 'vue', 'svelte', 'observer', 'handle']
const FILE_BYTES = 49_152_000

const main: Row[] = [
  {
    id: 'tokens-50k',
    title: '50,000 token frames at once',
    work: () => tokens(50_000),
    clients: [...BYTE_HEAVY, 'floor-eventsource', 'eventsource', 'ai-sdk'],
  },
  {
    id: 'python-50k',
    title: "50,000 with Python's spacing, sorted keys and CRLF",
    work: () => ({ ...tokens(50_000), isPython: true }),
    clients: ['floor', 'plain', 'paperclip'],
  },
  {
    id: 'tokens-5k',
    title: '5,000 token frames at once',
    work: () => tokens(5000),
    clients: [...OURS, 'eventsource', ...LIBRARIES],
  },
  {
    id: 'catch-up',
    title: 'Catching up on 200,000 tokens, merged',
    work: () => ({ ...tokens(200_000), isBacklog: true }),
    clients: [...OURS, 'eventsource', 'durable', 'durable-text'],
  },
  {
    id: 'file',
    title: 'A 49 MB file',
    work: () => file(FILE_BYTES),
    clients: BYTE_HEAVY,
  },
  {
    id: 'paced',
    title: '1,000 tokens, 2 ms apart',
    work: () => ({ ...tokens(1000), paceMs: 2 }),
    clients: [...OURS, 'select', ...LIBRARIES],
  },
  {
    id: 'items-10k',
    title: '10,000 JSON items',
    work: () => items(10_000),
    clients: OURS,
  },
  {
    id: 'table-100k',
    title: 'One table grown to 100,000 rows',
    work: () => table(100_000),
    clients: OURS,
  },
]

const mainRow = (id: string): Row => main.find((row) => row.id === id)!

function tenTimes(smaller: string, title: string, work: () => Work): Row {
  return { id: `${smaller}-x10`, title, work, clients: ['paperclip'], runs: 3 }
}

const large: Row[] = [
  tenTimes('tokens-50k', '500,000 token frames at once', () => tokens(500_000)),
  tenTimes('catch-up', 'Catching up on 2,000,000 tokens', () => ({ ...tokens(2_000_000), isBacklog: true })),
  { ...tenTimes('file', 'A 492 MB file', () => file(10 * FILE_BYTES)), runs: 1 },
  tenTimes('items-10k', '100,000 JSON items', () => items(100_000)),
  tenTimes('table-100k', 'One table grown to 1,000,000 rows', () => table(1_000_000)),
]

const wide: Row[] = [
  { id: 'interfaces-5k', title: '5,000 token frames', work: () => tokens(5000), clients: INTERFACES, runs: 3 },
  { id: 'interfaces-50k', title: '50,000 token frames', work: () => tokens(50_000), clients: INTERFACES, runs: 3 },
  { id: 'node', title: '50,000 token frames, in Node', work: () => tokens(50_000), clients: ['node-floor', 'node'] },
]

/** The rows that run in every browser. */
export const HEADLINE = ['tokens-5k', 'tokens-50k', 'catch-up', 'file']

const browsers = (['firefox', 'webkit'] as const).flatMap((browser) =>
  HEADLINE.map(mainRow).map(({ id, title, work }): Row => {
    return { id: `${browser}-${id}`, title, work, clients: ['plain', 'paperclip', 'cached'], browser }
  }),
)

function messages(
  id: string,
  title: string,
  clients: ClientName[],
  count: number,
  noteBytes = 0,
  isBacklog = false,
): Row {
  return {
    id,
    title,
    work: () => ({ ...items(count, noteBytes), isBacklog }),
    clients,
    count,
    needsServer: true,
    runs: 3,
  }
}

function jobs(id: string, title: string, clients: ClientName[], count: number, tokenCount = count): Row {
  return { id, title, work: () => tokens(tokenCount), clients, count, needsServer: true, runs: 3 }
}

const server: Row[] = [
  jobs('clips-100', '100 clips at once', ['many', 'many-cached'], 100, 20),
  { ...jobs('clips-1k', '1,000 clips at once', ['many', 'many-cached'], 1000, 20), runs: 1 },
  jobs('list-50', 'Listing 50 clips from the server', ['list'], 50, 1),
  { ...jobs('list-1k', 'Listing 1,000 clips from the server', ['list'], 1000, 1), runs: 1 },
  jobs('question', 'One question', ['questions'], 1),
  jobs('questions', '50 questions in one job', ['questions'], 50),
  jobs('worker-5k', "5,000 tokens from a worker's code", ['worker'], 5000),
  jobs('worker-50k', "50,000 tokens from a worker's code", ['worker'], 50_000),
  { id: 'upload', title: 'Uploading 100 kB', work: () => file(1e5), clients: ['upload'], needsServer: true },
  { id: 'upload-large', title: 'Uploading 100 MB', work: () => file(1e8), clients: ['upload'], needsServer: true },
  messages('live', '500 small messages, as published', ['session', 'channel'], 500),
  messages('backlog', '2,000 small messages, after a drop', ['session', 'channel'], 2000, 0, true),
  messages('backlog-large', '200 messages of 50 kB, after a drop', ['session', 'channel'], 200, 50_000, true),
  messages('send', '100 small round trips', ['send'], 100),
  messages('send-large', '50 round trips of 50 kB', ['send'], 50, 50_000),
]

const felt: Row[] = [
  {
    id: 'reload',
    title: 'A reload at token 20,000',
    work: () => ({ ...tokens(20_000), isUnfinished: true }),
    clients: ['cached', 'ai-sdk'],
    isSlow: true,
    visit: 'reload',
  },
  {
    id: 'first-visit',
    title: 'A first visit, with a click after one second',
    work: () => ({ ...tokens(1), isUnfinished: true }),
    clients: ['paperclip', 'cached', 'ai-sdk'],
    isSlow: true,
    visit: 'first',
    runs: 5,
  },
  {
    id: 'trickle',
    title: '500 tokens, 100 a second',
    work: () => ({ ...tokens(500), paceMs: 10 }),
    clients: ['cached', 'ai-sdk'],
    isSlow: true,
  },
  {
    id: 'markdown',
    title: 'The same as Markdown, by Streamdown',
    work: () => ({ ...tokens(500, MARKDOWN), paceMs: 10 }),
    clients: ['cached-markdown', 'ai-sdk-markdown'],
    isSlow: true,
  },
]

function chatRow(id: string, title: string, work: () => Work): Row {
  return { id, title, work, clients: ['chat', 'cached-chat', 'ai-sdk'], isChat: true, runs: 3 }
}

const chat: Row[] = [
  chatRow('chat-50k', 'A chat answer of 50,000 tokens at once', () => tokens(50_000)),
  chatRow('chat-5k', 'A chat answer of 5,000 tokens at once', () => tokens(5000)),
  chatRow('chat-paced', 'A chat answer of 500 tokens, 100 a second', () => ({ ...tokens(500), paceMs: 10 })),
]

export const GROUPS = { main, felt, chat, large, wide, browsers, server }
export const ROWS: Row[] = Object.values(GROUPS).flat()
