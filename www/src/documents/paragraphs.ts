// A PDF has only lines at places on a page. Where its paragraphs begin has to be worked out from those.

export interface Line {
  text: string
  /** From the foot of its page. */
  y: number
  /** Of its largest letters. */
  height: number
}

/** A line begins a paragraph if its gap or its letters differ from the usual by more than this factor. */
const NOTABLE = 1.15

/** The median, so that a document with double spacing does not have a paragraph on every line. */
function usualGap(gaps: number[]): number {
  const downwards = gaps.filter((gap) => gap > 0).sort((a, b) => a - b)
  return downwards[Math.floor((downwards.length - 1) / 2)] ?? 0
}

/** The text, with an empty line between paragraphs. A sentence runs on from one page or column to the next. */
export function joinLines(lines: Line[]): string {
  const gaps = lines.map((line, index) => (lines[index - 1]?.y ?? line.y) - line.y)
  const paragraphGap = NOTABLE * usualGap(gaps)
  const spaced = lines.map(({ text, height }, index) => {
    const heightBefore = lines[index - 1]?.height ?? height
    const isOtherSize = Math.max(height, heightBefore) > NOTABLE * Math.min(height, heightBefore)
    return isOtherSize || gaps[index]! > paragraphGap ? `\n${text}` : text
  })
  // A word that was hyphenated to fit its line is one word.
  return spaced.join('\n').replace(/(\p{Ll})[-\u00AD]\n(?=\p{Ll})/gu, '$1')
}
