import mammoth from 'mammoth'
import type { Extracted } from './document'

/** By way of HTML, since Mammoth's raw text leaves out footnotes and joins the words on either side of a line break. */
export async function extract(file: File): Promise<Extracted> {
  const convertImage = mammoth.images.imgElement(async () => ({ src: '' }))
  const { value: html } = await mammoth.convertToHtml({ arrayBuffer: await file.arrayBuffer() }, { convertImage })
  // This document is never shown, and it runs and loads nothing.
  const { body } = new DOMParser().parseFromString(html, 'text/html')
  for (const noteMark of body.querySelectorAll('a[href^="#footnote-"], a[href^="#endnote-"]')) noteMark.remove()
  for (const lineBreak of body.querySelectorAll('br')) lineBreak.replaceWith('\n')
  for (const block of body.querySelectorAll('p, li, h1, h2, h3, h4, h5, h6')) block.before('\n\n')
  return { text: body.textContent }
}
