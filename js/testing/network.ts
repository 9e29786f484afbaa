import { Connection, type Reading } from './connection'
import { Answer } from './http'
import type { Logs } from './log'

const STREAM_HEADERS = {
  'content-type': 'text/event-stream',
  'cache-control': 'no-cache, no-transform',
  'x-accel-buffering': 'no',
}

/** The open streams between the client and the test server. */
export class Network {
  online = true
  private readonly connections = new Set<Connection>()

  constructor(private readonly logs: Logs) {}

  stream(reading: Reading, signal?: AbortSignal | null): Answer {
    const body = new Connection(this.logs, reading, () => this.connections.delete(body))
    this.connections.add(body)
    signal?.addEventListener('abort', () => body.break(signal.reason))
    return new Answer(200, STREAM_HEADERS, '', body)
  }

  cut(): void {
    for (const connection of this.connections) connection.break(new TypeError('The test cut the connection.'))
  }
}
