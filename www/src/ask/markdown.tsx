import MarkdownIt from 'markdown-it'
import { memo, type ReactElement } from 'react'

// A model can be talked into writing anything. HTML stays text, and an image, which would load unasked, becomes a link.
const markdown = new MarkdownIt({ html: false, breaks: true }).disable('image')

/** Models write Markdown whether or not they are asked to. */
export const Markdown = memo(function Markdown({ text }: { text: string }): ReactElement {
  return <div className="markdown" dir="auto" dangerouslySetInnerHTML={{ __html: markdown.render(text) }} />
})
