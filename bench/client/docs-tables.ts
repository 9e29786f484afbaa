// The tables of docs/performance.md. Each line is a title and its figures.
import type { ClientName } from './clients'
import type { Measured, Sample } from './results'
import { ROWS } from './rows'
import { figure, markdownTable } from './tables'

type Line = [title: string, ...figures: number[]]

export function docsTables(measured: Measured): Record<string, string> {
  const figuresOf = (id: string, key: keyof Sample, ...clients: ClientName[]): number[] =>
    clients.map((name) => measured[id]![name]![key]!)
  const rowOf = (id: string) => ROWS.find((row) => row.id === id)!
  const cpuLine = (id: string, ...clients: ClientName[]): Line => [
    rowOf(id).title,
    ...figuresOf(id, 'cpuMs', ...clients),
  ]
  const beside = (id: string, key: keyof Sample): number[] => figuresOf(id, key, 'cached', 'ai-sdk')
  const perToken = (bytes: number): number => bytes / rowOf('trickle').work().tokens!.length

  const felt: Line[] = [
    ['Reload at token 20,000, until painted', ...beside('reload', 'wallMs')],
    ['First visit, until the first token', ...beside('first-visit', 'visitMs')],
    ['The part after the click', ...beside('first-visit', 'wallMs')],
    ['500 tokens at 100 a second, CPU', ...beside('trickle', 'cpuMs')],
    ['The same through Streamdown, CPU', ...figuresOf('markdown', 'cpuMs', 'cached-markdown', 'ai-sdk-markdown')],
    ['Bytes received for each token', ...beside('trickle', 'wireBytes').map(perToken)],
  ]
  const cpu = ['tokens-5k', 'tokens-50k', 'catch-up', 'file', 'items-10k'].map((id) =>
    cpuLine(id, 'floor', 'plain', 'paperclip', 'cached'),
  )
  const browsers = Object.entries({ Firefox: 'firefox', WebKit: 'webkit' }).map(([title, browser]): Line => [
    title,
    ...figuresOf(`${browser}-tokens-50k`, 'wallMs', 'plain', 'paperclip', 'cached'),
  ])
  const features = ['clips-1k', 'questions', 'worker-50k', 'upload-large'].map((id): Line => {
    const [client] = rowOf(id).clients
    return [...cpuLine(id, client!), ...figuresOf(id, 'wallMs', client!)]
  })
  return {
    felt: table(['Work', 'Paperclip', 'AI SDK'], felt),
    cpu: table(['Work', 'Floor', 'Plain', 'Paperclip', 'Cached'], cpu),
    browsers: table(['Browser', 'Plain', 'Paperclip', 'Cached'], browsers),
    features: table(['Work', 'CPU', 'Elapsed'], features),
  }
}

function table(head: string[], lines: Line[]): string {
  return markdownTable([head, ...lines.map(([title, ...figures]) => [title, ...figures.map(figure)])])
}
