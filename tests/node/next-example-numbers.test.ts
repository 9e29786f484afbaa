import { expect, test } from 'vitest'
import { formatNumber } from '../../examples/next/lib/format'

test.for([
  [0, 0, '0.00'],
  [-0, 5, '0.00'],
  [20, 20, '20.00'],
  [1234.125, 900, '1,234.13'],
  [0.001, 0, '0.001'],
  [-0.00123456, 100, '-0.00123'],
  [1.0015, 0.002, '1.0015'],
  [0.1 + 0.2, 1e-17, '0.30'],
  [2.5e-9, 1e-9, '2.5E-9'],
  [87654321, 1e7, '87,654,321.00'],
  [123456789012345, 1e14, '123,456,789,012,345'],
  [1.23456e200, 1e200, '1.235E200'],
  [1.000001e20, 1e14, '1.000001E20'],
])('the Next.js example shows %d, among values %d apart, as %s', ([value, spread, shown]) => {
  expect(formatNumber(value, spread)).toBe(shown)
})
