const counts = new Intl.NumberFormat()
const moments = new Intl.DateTimeFormat(undefined, {
  month: 'short',
  day: 'numeric',
  hour: 'numeric',
  minute: '2-digit',
})
const times = new Intl.DateTimeFormat(undefined, { timeStyle: 'medium' })

export const formatCount = (count: number): string => counts.format(count)
export const formatMoment = (unixMs: number): string => moments.format(unixMs)
export const formatWords = (count: number): string => `${formatCount(count)} ${count === 1 ? 'word' : 'words'}`

/** The time of day, with its date unless that is today. */
export function formatTime(unixMs: number): string {
  const isToday = new Date(unixMs).toDateString() === new Date().toDateString()
  return isToday ? times.format(unixMs) : formatMoment(unixMs)
}

export function formatDuration(ms: number): string {
  if (ms < 1000) return `${Math.round(ms)} ms`
  const seconds = Math.round(ms / 1000)
  if (seconds < 60) return `${seconds} s`
  const minutes = Math.floor(seconds / 60)
  return minutes < 60 ? `${minutes} min ${seconds % 60} s` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`
}

export function formatBytes(bytes: number): string {
  if (bytes < 1e3) return `${bytes} B`
  return bytes < 1e6 ? `${(bytes / 1e3).toFixed(1)} kB` : `${(bytes / 1e6).toFixed(1)} MB`
}
