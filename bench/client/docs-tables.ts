// The tables of docs/performance.md. Each line is a title and its figures.
import type { ClientName } from './clients'
import type { Measured, Sample } from './results'
import { GROUPS, HEADLINE, ROWS, type Row } from './rows'
import { figure, markdownTable } from './tables'

type Line = [title: string, ...figures: number[]]

const rowOf = (id: string): Row => ROWS.find((row) => row.id === id)!

const FEATURES = ['clips-100', 'clips-1k', 'list-1k', 'questions', 'upload-large'].map(rowOf)
const COMPARED: ClientName[] = ['plain', 'paperclip', 'cached']

/** The rows that the tables and the chart need. */
export const DOCUMENTED = [...GROUPS.main, ...GROUPS.felt, ...GROUPS.chat, ...GROUPS.browsers, ...FEATURES]

export function docsTables(measured: Measured): Record<string, string> {
  const figuresOf = (id: string, key: keyof Sample, ...clients: ClientName[]): number[] =>
    clients.map((name) => measured[id]![name]![key]!)
  const beside = (id: string, key: keyof Sample): number[] => figuresOf(id, key, 'cached', 'ai-sdk')
  const perToken = (bytes: number): number => bytes / rowOf('trickle').work().tokens!.length

  const felt: Line[] = [
    ['Reload at token 20,000, until painted', ...beside('reload', 'wallMs')],
    ['First visit, until the first token', ...beside('first-visit', 'visitMs')],
    ['The part after the click', ...beside('first-visit', 'wallMs')],
    ['500 tokens at 100 a second, CPU', ...beside('trickle', 'cpuMs')],
    ['The same through Streamdown, CPU', ...figuresOf('markdown', 'cpuMs', 'cached-markdown', 'ai-sdk-markdown')],
    ['Bytes received per token', ...beside('trickle', 'wireBytes').map(perToken)],
  ]
  const chat = GROUPS.chat.map(({ id, title }): Line => [
    title.replace('A chat answer of ', ''),
    ...figuresOf(id, 'cpuMs', 'chat', 'cached-chat', 'ai-sdk'),
  ])
  const browsers = HEADLINE.map((id): Line => [
    rowOf(id).title,
    ...['firefox', 'webkit'].flatMap((browser) => figuresOf(`${browser}-${id}`, 'wallMs', ...COMPARED)),
  ])
  const features = FEATURES.map(({ id, title, clients: [client] }): Line => [
    title,
    ...figuresOf(id, 'cpuMs', client!),
    ...figuresOf(id, 'wallMs', client!),
  ])
  return {
    felt: table(['Work', 'Paperclip', 'AI SDK'], felt),
    chat: table(['Answer', '`usePaperclipChat`', 'Cached', '`useChat`'], chat),
    browsers: table(
      ['Work', 'Firefox: Plain', 'Paperclip', 'Cached', 'WebKit: Plain', 'Paperclip', 'Cached'],
      browsers,
    ),
    features: table(['Work', 'CPU', 'Elapsed'], features),
  }
}

function table(head: string[], lines: Line[]): string {
  return markdownTable([head, ...lines.map(([title, ...figures]) => [title, ...figures.map(figure)])])
}
