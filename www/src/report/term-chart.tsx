import { useEffect, useMemo, useRef, type ReactElement } from 'react'
import uPlot from 'uplot'
import 'uplot/dist/uPlot.min.css'
import type { ChartPoint } from '../../contract'

const HEIGHT = 230
// Each reads on both the light and the dark background.
const COLOURS = ['#14a38b', '#e8833a', '#5b8def', '#d65c9e', '#b09a1c']
const WHOLE_STEPS = [1, 10, 100, 1e3, 1e4, 1e5, 1e6, 1e7].flatMap((step) => [step, 2 * step, 5 * step])

function runningTotals(points: ChartPoint[], term: string): number[] {
  let total = 0
  return [0, ...points.map((point) => (total += point.counts[term] ?? 0))]
}

function optionsFor(terms: string[], host: HTMLElement): uPlot.Options {
  // Asked at each draw, so that a redraw follows the colour scheme.
  const themed = (name: string) => (): string => getComputedStyle(host).getPropertyValue(name)
  const axis: uPlot.Axis = {
    stroke: themed('--muted'),
    grid: { stroke: themed('--line'), width: 1 },
    ticks: { show: false },
    font: `12px ${getComputedStyle(host).fontFamily}`,
  }
  return {
    width: host.clientWidth,
    height: HEIGHT,
    padding: [8, 18, 0, 0],
    cursor: { y: false, drag: { x: false } },
    legend: { live: false },
    scales: {
      x: { time: false, range: [0, 100] },
      y: { range: (_plot, _min, max) => [0, Math.max(1, max) * 1.1] },
    },
    axes: [
      { ...axis, size: 28, grid: { show: false }, values: (_plot, at) => at.map((x) => `${x}%`) },
      { ...axis, size: 54, incrs: WHOLE_STEPS },
    ],
    series: [
      { label: 'Position' },
      ...terms.map((label, index) => ({
        label,
        stroke: COLOURS[index % COLOURS.length],
        width: 2.5,
        paths: uPlot.paths.spline?.(),
        points: { show: false },
      })),
    ],
  }
}

export function TermChart({ points }: { points: ChartPoint[] }): ReactElement {
  const host = useRef<HTMLDivElement>(null)
  const plot = useRef<uPlot>(null)
  // A term holds no line break. As one string, the list stays equal while the points grow.
  const termList = Object.keys(points[0]?.counts ?? {}).join('\n')
  const terms = useMemo(() => termList.split('\n').filter(Boolean), [termList])
  const totals = useMemo(() => terms.map((term) => runningTotals(points, term)), [points, terms])

  useEffect(() => {
    const element = host.current as HTMLElement
    const created = new uPlot(optionsFor(terms, element), [[], ...terms.map(() => [])], element)
    plot.current = created
    const resizes = new ResizeObserver(() => created.setSize({ width: element.clientWidth, height: HEIGHT }))
    resizes.observe(element)
    const scheme = matchMedia('(prefers-color-scheme: dark)')
    scheme.onchange = () => created.redraw()
    return () => {
      scheme.onchange = null
      resizes.disconnect()
      created.destroy()
    }
  }, [terms])

  useEffect(() => {
    plot.current?.setData([[0, ...points.map((point) => point.position)], ...totals])
  }, [points, totals])

  const description = terms.map((term, index) => `${term} ${totals[index]?.at(-1)}`).join(', ')

  return (
    <section className="card chart">
      <h2>Mentions so far, through the document</h2>
      <div ref={host} role="img" aria-label={`Running totals: ${description}`} />
    </section>
  )
}
