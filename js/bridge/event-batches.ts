/** Bounds what the module has to hold at once. */
const BATCH_LENGTH = 1 << 18

/**
 * Writes an `EventSource`'s events as a stream again, and hands that over in batches. The engine then has one way in,
 * and its work is not added to the one long task in which the browser dispatches a read's events.
 */
export function batchEvents(source: EventSource, take: (bytes: Uint8Array) => void): void {
  let batch = ''
  const flush = (): void => {
    const text = batch
    batch = ''
    if (text) take(new TextEncoder().encode(text))
  }
  for (const name of ['message', 'sync', 'ping', 'gone', 'error']) {
    const start = name === 'message' ? 'data: ' : `event: ${name}\ndata: `
    source.addEventListener(name, ({ data }: MessageEvent<string | undefined>) => {
      // The connection has closed, and what came before goes first.
      if (data === undefined) return flush()
      if (!batch) setTimeout(flush)
      batch += `${start}${data.includes('\n') ? data.replaceAll('\n', '\ndata: ') : data}\n\n`
      if (batch.length > BATCH_LENGTH) flush()
    })
  }
}
