/** Made-up sensor readings: about 6 MB, which is enough to be uploaded in parts. */
export function sampleFile(): File {
  const rows = Array.from({ length: 100_000 }, (_, row) => {
    const time = new Date(Date.UTC(2026, 0, 1, 0, row)).toISOString()
    const celsius = 18 + 6 * Math.sin(row / 10_000) + row / 30_000 + Math.sin(row)
    return `${time},Greenhouse on the hill,sensor-${row % 7},${celsius.toFixed(2)}\n`
  })
  return new File([`time,place,sensor,celsius\n${rows.join('')}`], 'sample-readings.csv', { type: 'text/csv' })
}
