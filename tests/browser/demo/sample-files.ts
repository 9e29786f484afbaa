import JSZip from 'jszip'

const FONTS = [
  '/Latin << /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>',
  // It is not embedded, so its codes can be read only with one of PDF.js's tables.
  `/Chinese << /Type /Font /Subtype /Type0 /BaseFont /STSong-Light /Encoding /UniGB-UCS2-H /DescendantFonts [<<
    /Type /Font /Subtype /CIDFontType0 /BaseFont /STSong-Light /FontDescriptor << /FontName /STSong-Light /Flags 6 >>
    /CIDSystemInfo << /Registry (Adobe) /Ordering (GB1) /Supplement 2 >> >>] >>`,
]

function drawLine(line: string): string {
  if (!/\p{Script=Han}/u.test(line)) return `/Latin 12 Tf (${line}) '`
  return `/Chinese 12 Tf <${Buffer.from(line, 'utf16le').swap16().toString('hex')}> '`
}

/** A PDF that is all ASCII, with these lines on each page, double spaced. */
export function pdfOf(...pages: string[][]): string {
  const kids = pages.map((_, index) => `${3 + 2 * index} 0 R`).join(' ')
  const objects = [
    '<< /Type /Catalog /Pages 2 0 R >>',
    `<< /Type /Pages /Count ${pages.length} /Kids [${kids}] /MediaBox [0 0 595 842]
      /Resources << /Font << ${FONTS.join(' ')} >> >> >>`,
    ...pages.flatMap((lines, index) => {
      const drawing = `BT 24 TL 50 800 Td ${lines.map(drawLine).join(' ')} ET`
      const page = `<< /Type /Page /Parent 2 0 R /Contents ${4 + 2 * index} 0 R >>`
      return [page, `<< /Length ${drawing.length} >>\nstream\n${drawing}\nendstream`]
    }),
  ]
  let file = '%PDF-1.4\n'
  let table = `xref\n0 ${objects.length + 1}\n0000000000 65535 f \n`
  for (const [index, object] of objects.entries()) {
    table += `${String(file.length).padStart(10, '0')} 00000 n \n`
    file += `${index + 1} 0 obj\n${object}\nendobj\n`
  }
  return `${file}${table}trailer\n<< /Size ${objects.length + 1} /Root 1 0 R >>\nstartxref\n${file.length}\n%%EOF\n`
}

/** A Word file with a title, a line break, a table and a footnote. */
export function wordFile(): Promise<Buffer> {
  const part = (name, content) =>
    `<w:${name} xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main">${content}</w:${name}>`
  const text = (words) => `<w:t>${words}</w:t>`
  const paragraph = (content) => `<w:p><w:r>${content}</w:r></w:p>`
  const body = [
    paragraph(text('Otters')),
    paragraph(`${text('Otters hunt')}<w:br/>${text('eels.')}<w:footnoteReference w:id="1"/>`),
    `<w:tbl><w:tr>${['Café', 'Otters'].map((cell) => `<w:tc>${paragraph(text(cell))}</w:tc>`).join('')}</w:tr></w:tbl>`,
  ]
  return new JSZip()
    .file('word/document.xml', part('document', `<w:body>${body.join('')}</w:body>`))
    .file(
      'word/footnotes.xml',
      part('footnotes', `<w:footnote w:id="1">${paragraph(text('Mostly eels.'))}</w:footnote>`),
    )
    .generateAsync({ type: 'nodebuffer' })
}
