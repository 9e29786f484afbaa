import type { ReactNode } from 'react'

export function Chart({ means, format }: { means: number[]; format(value: number): string }): ReactNode {
  if (means.length < 2) return null
  const [low, high] = [Math.min(...means), Math.max(...means)]
  const heightOf = (mean: number): number => (high === low ? 0.5 : (mean - low) / (high - low))
  const points = means.map((mean, index) => [5 + (590 * index) / (means.length - 1), 145 - 140 * heightOf(mean)])
  // The labels are outside the drawing, so that they fit and stay readable at any width.
  return (
    <figure className="hint">
      <figcaption>The mean of each part of the file</figcaption>
      {format(high)}
      <svg viewBox="0 0 600 150" role="img" aria-label="The mean through the file">
        <path d="M0 5H600M0 145H600" />
        <polyline points={points.join(' ')} />
        {points.map(([x, y], index) => (
          <circle key={index} cx={x} cy={y} r="4" />
        ))}
      </svg>
      {format(low)}
    </figure>
  )
}
