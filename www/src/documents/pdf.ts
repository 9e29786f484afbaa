// The legacy build is the one that runs in browsers of more than a year's age.
import { getDocument, GlobalWorkerOptions, type PDFPageProxy } from 'pdfjs-dist/legacy/build/pdf.mjs'
import workerUrl from 'pdfjs-dist/legacy/build/pdf.worker.min.mjs?url'
import { formatCount } from '../common/format'
import { DocumentError, type Extracted } from './document'
import { joinLines, type Line } from './paragraphs'

/** The tables that turn Chinese, Japanese and Korean fonts' codes into text. A document needs a few at most. */
const CMAP_FOLDER = '../../../node_modules/pdfjs-dist/cmaps/'
const CMAP_URLS = import.meta.glob<string>('../../../node_modules/pdfjs-dist/cmaps/*.bcmap', {
  query: '?url',
  import: 'default',
  eager: true,
})

GlobalWorkerOptions.workerSrc = workerUrl

export async function extract(file: File): Promise<Extracted> {
  // PDF.js passes over the text of a font whose table it cannot get, so that is noted here.
  let lacksTable = false
  class BinaryDataFactory {
    async fetch({ kind, filename }: { kind: string; filename: string }): Promise<Uint8Array> {
      const url = kind === 'cMapUrl' && CMAP_URLS[CMAP_FOLDER + filename]
      if (!url) throw new Error(`${filename} is not needed to read text.`)
      const response = await fetch(url).catch(() => Response.error())
      lacksTable ||= !response.ok
      return new Uint8Array(await response.arrayBuffer())
    }
  }

  const loading = getDocument({ data: await file.arrayBuffer(), BinaryDataFactory, useWorkerFetch: false })
  try {
    const pdf = await loading.promise
    const pages: Line[][] = []
    for (let number = 1; number <= pdf.numPages; number++) pages.push(await linesOf(await pdf.getPage(number)))
    if (lacksTable) {
      throw new DocumentError(`${file.name} has a font that is not on this device yet.`, 'Go online, and try again.')
    }
    return { text: joinLines(pages.flat()), note: noteOn(pages) }
  } catch (error) {
    if ((error as Error).name !== 'PasswordException') throw error
    throw new DocumentError(`${file.name} has a password.`, 'Open it, and save a copy without one.')
  } finally {
    void loading.destroy()
  }
}

async function linesOf(page: PDFPageProxy): Promise<Line[]> {
  const lines: Line[] = []
  let line: Line | undefined
  for (const item of (await page.getTextContent()).items) {
    if (!('str' in item)) continue
    if (!line && item.str.trim()) lines.push((line = { text: '', y: item.transform[5] as number, height: 0 }))
    if (line) Object.assign(line, { text: line.text + item.str, height: Math.max(line.height, item.height) })
    if (item.hasEOL) line = undefined
  }
  page.cleanup()
  return lines
}

function noteOn(pages: Line[][]): string | undefined {
  const blank = pages.filter((lines) => lines.length === 0).length
  if (blank === 0) return undefined
  const share = `${formatCount(blank)} of its ${formatCount(pages.length)} pages`
  return `This report leaves out ${share}, where there is no text. A scanned page needs text recognition (OCR) first.`
}
