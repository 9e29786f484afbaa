const magnitude = (value: number): number => (value ? Math.floor(Math.log10(Math.abs(value))) : 0)

/** With two decimals, or with as many more as a small value needs, or a column whose values are `spread` apart. */
export function formatNumber(value: number, spread = 0): string {
  const size = magnitude(value)
  const decimals = Math.max(2, 2 - size, spread ? 1 - magnitude(spread) : 0)
  // A float holds about 15 digits.
  const digits = Math.min(15, size + 1 + decimals)
  if (size < -6 || size > 14) {
    const telling = Math.min(15, Math.max(4, spread ? size - magnitude(spread) + 2 : 0))
    return value.toLocaleString('en-US', { notation: 'scientific', maximumSignificantDigits: telling })
  }
  const maximumFractionDigits = Math.min(20, digits - size - 1)
  const minimumFractionDigits = Math.min(2, maximumFractionDigits)
  return value.toLocaleString('en-US', { minimumFractionDigits, maximumFractionDigits, signDisplay: 'negative' })
}

export function counted(count: number, noun: string): string {
  return `${count.toLocaleString('en-US')} ${noun}${count === 1 ? '' : 's'}`
}
