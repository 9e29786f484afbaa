import type { ServerResponse } from 'node:http'
import { forward, serve } from '../../support'

function cutAfter(response: ServerResponse, budget: number, onCut: () => void) {
  const write = response.write.bind(response)
  response.write = (chunk) => {
    if (budget < 0) return false
    const kept = chunk.subarray(0, budget)
    budget -= chunk.length
    if (budget >= 0) return write(chunk)
    onCut()
    write(kept, () => response.destroy())
    return false
  }
}

/** A proxy that breaks each event stream after a random number of bytes, and the first try at each upload part. */
export async function serveCutting(target: string, random: () => number) {
  const cuts = { streams: 0, uploads: 0 }
  const tried = new Set<string>()
  let next = 0
  const proxy = await serve((request, response) => {
    if (request.method === 'PUT' && !tried.has(request.url!)) {
      tried.add(request.url!)
      cuts.uploads++
      return void request.once('data', () => response.destroy())
    }
    if (request.headers.accept?.includes('text/event-stream')) {
      // Short budgets hit the small frames, and every fourth is long enough for the largest.
      const most = next++ % 4 === 3 ? 200_000 : 3000
      cutAfter(response, Math.floor(most * (0.4 + 0.6 * random())), () => cuts.streams++)
    }
    forward(request, response, target)
  })
  return { ...proxy, cuts }
}
