// The analyzer reads plain text, so the page takes the text out of PDF and Word files before it sends them.
import { DocumentError, type Document, type Extracted } from './document'

interface Format {
  name: string
  extension: string
  type: string
  /** Each reader is large, so it is loaded when it is first needed. */
  load(): Promise<{ extract(file: File): Promise<Extracted> }>
}

const FORMATS: Format[] = [
  { name: 'PDF', extension: '.pdf', type: 'application/pdf', load: () => import('./pdf') },
  {
    name: 'Word',
    extension: '.docx',
    type: 'application/vnd.openxmlformats-officedocument.wordprocessingml.document',
    load: () => import('./word'),
  },
]

/** Any other file is sent as it is, and the analyzer says so if it cannot read it. */
export async function readDocument(file: File): Promise<Document> {
  const title = file.name
  const format = FORMATS.find(({ extension, type }) => file.type === type || title.toLowerCase().endsWith(extension))
  if (!format || file.size === 0) return { title, file }

  const reader = await format.load().catch(() => {
    const problem = `${title} needs the ${format.name} reader, which is not on this device yet.`
    throw new DocumentError(problem, 'Go online and reload the page. From then on it works offline too.')
  })
  const { text, note } = await reader.extract(file).catch((error: unknown) => {
    if (error instanceof DocumentError) throw error
    const problem = `${title} cannot be read as a ${format.name} document.`
    throw new DocumentError(problem, 'It may be damaged or have a password. Open it, and save a new copy.')
  })
  if (!text.trim()) {
    throw new DocumentError(`There is no text in ${title}.`, 'If it is a scan, run text recognition (OCR) on it first.')
  }
  return { title, file: new File([text], `${title}.txt`, { type: 'text/plain' }), note }
}
