// One panel of bars for each main row, each on its own scale.
import { isOurs, labelOf } from './clients'
import type { Measured } from './results'
import type { Row } from './rows'
import { figure } from './tables'

const LEFT_OUT = ['plain-usual', 'select']
const [PANEL_WIDTH, LABEL_WIDTH, BAR_WIDTH, LINE] = [450, 170, 220, 19]

const STYLE = `text { font: 12px system-ui, sans-serif; fill: #1f2328 } .title { font-weight: 600; font-size: 13px }
rect { fill: #afb8c1 } .ours { fill: #0969da } .page { fill: #fff }`

export function chart(rows: Row[], measured: Measured): string {
  const shapes = [
    '<text class="title" x="16" y="24">Main-thread CPU time of a page\'s first job, in ms. Shorter is better; each panel has its own scale.</text>',
  ]
  let [top, bottom] = [56, 56]
  rows.forEach(({ id, title }, index) => {
    const left = 16 + (index % 2) * PANEL_WIDTH
    if (index % 2 === 0) top = bottom
    const bars = Object.entries(measured[id]!).filter(([name]) => !LEFT_OUT.includes(name))
    const longest = Math.max(...bars.map(([, { cpuMs }]) => cpuMs!))
    shapes.push(`<text class="title" x="${left}" y="${top}">${title}</text>`)
    bars.forEach(([name, { cpuMs }], line) => {
      const [x, y] = [left + LABEL_WIDTH, top + (line + 1) * LINE + 2]
      const width = Math.max(1, Math.round((cpuMs! / longest) * BAR_WIDTH))
      shapes.push(
        `<text x="${left}" y="${y}">${labelOf(name)}</text>` +
          `<rect${isOurs(name) ? ' class="ours"' : ''} x="${x}" y="${y - 11}" width="${width}" height="13" rx="2"/>` +
          `<text x="${x + width + 6}" y="${y}">${figure(cpuMs)}</text>`,
      )
    })
    bottom = Math.max(bottom, top + (bars.length + 2) * LINE)
  })
  const [width, height] = [2 * PANEL_WIDTH + 16, bottom - LINE]
  return `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${width} ${height}" width="${width}" role="img">
<title>Main-thread CPU time of each client</title>
<style>${STYLE}</style>
<rect class="page" width="100%" height="100%" rx="6"/>
${shapes.join('\n')}
</svg>
`
}
