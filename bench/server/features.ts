// What one use of a feature costs: checking a login, and passing on a backend's token.
import { serve } from '../../tests/support/http'
import { startIdentityProvider, type Algorithm } from '../../tests/support/identity-provider'
import { send, START, startBody, type Call } from './jobs'
import { launchPaperclip, type Scope } from './targets'
import { cpuMs } from './usage'

/** Starts what it needs, and returns the request to repeat. */
type Prepare = (scope: Scope) => Promise<{ origin: string; request: (number: number) => Call }>

export interface Feature {
  prepare: Prepare
  requests: number
  /** How often one request uses the feature. */
  usesEach: number
}

const ANSWER_TOKENS = 100_000

function hello(algorithm?: Algorithm): Feature {
  const prepare: Prepare = async (scope) => {
    const provider = await startIdentityProvider(algorithm)
    scope.sockets.push({ destroy: () => void provider.stop() })
    const origin = await launchPaperclip(scope, algorithm ? provider.serverArgs : [])
    const headers = { authorization: `Bearer ${provider.token({ sub: 'user' })}` }
    return { origin, request: () => ({ path: '/api/v1/clip/hello', headers }) }
  }
  return { prepare, requests: 5000, usesEach: 1 }
}

/** A backend of this kind answers with `token` many times over, and then with `end`. */
function answer(kind: string, token: string, end: string): Feature {
  const prepare: Prepare = async (scope) => {
    const body = Buffer.from(token.repeat(ANSWER_TOKENS) + end)
    const backend = await serve((request, response) => void request.resume().on('end', () => response.end(body)))
    scope.sockets.push({ destroy: () => void backend.stop() })
    const origin = await launchPaperclip(scope, ['--upstream', backend.url, '--upstream-kind', kind])
    const path = `${START}?merge=true`
    return { origin, request: (number) => ({ path, body: [startBody(`clp_${number}`, {}, { input: {} })] }) }
  }
  return { prepare, requests: 3, usesEach: ANSWER_TOKENS }
}

export const FEATURES: Record<string, Feature> = {
  'a request, without logins': hello(),
  'a request, with RS256 and --jwks-url': hello('RS256'),
  'a request, with ES256 and --jwks-url': hello('ES256'),
  "a token of a worker's answer": answer('worker', '{"text":"word "}\n', '{"done":true}\n'),
  'a token of an ai-sdk route': answer(
    'ai-sdk',
    'data: {"type":"text-delta","id":"0","delta":"word "}\n\n',
    'data: [DONE]\n\n',
  ),
}

/** The requests go one after another, so the time that passes is what one caller waits. */
export async function measureFeature(scope: Scope, { prepare, requests, usesEach }: Feature): Promise<string[]> {
  const { origin, request } = await prepare(scope)
  const [cpuBefore, began] = [cpuMs(scope.processes), performance.now()]
  for (let number = 0; number < requests; number++) await send(origin, request(number))
  const totals = [cpuMs(scope.processes) - cpuBefore, performance.now() - began]
  return totals.map((ms) => ((ms * 1000) / (requests * usesEach)).toFixed(1))
}
