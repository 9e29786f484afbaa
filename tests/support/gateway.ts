// What a gateway, a router or a proxy may do in the server's place.
import type { ServerResponse } from 'node:http'
import type { Exchange, FaultyProxy } from './faulty-proxy'

export type Answer = (response: ServerResponse) => unknown

export const answerWith =
  (status: number, type?: string, body?: string): Answer =>
  (response) =>
    response.writeHead(status, type ? { 'content-type': type } : {}).end(body)

export const webPage = (status: number): Answer =>
  answerWith(status, 'text/html', '<!doctype html><title>Gateway</title>')

export const plainNotFound = answerWith(404, 'text/plain', '404 page not found')

export const redirectToLogin: Answer = (response) => response.writeHead(302, { location: '/login' }).end()

/** Answers the first `times` requests that `isMeant` picks. The list that it returns grows with them. */
export function answerInstead(
  proxy: FaultyProxy,
  answer: Answer,
  isMeant: (exchange: Exchange) => boolean = () => true,
  times = Infinity,
): Exchange[] {
  const answered: Exchange[] = []
  proxy.intercept = (exchange) => {
    if (answered.length >= times || !isMeant(exchange)) return false
    answered.push(exchange)
    answer(exchange.response)
    return true
  }
  return answered
}

/** Passes no byte of a body on until all of it is there, as antivirus software does. */
export function holdBodies(proxy: FaultyProxy, { passesHeaders = false } = {}): void {
  proxy.relay = (bytes, { response }) => {
    if (!response.writableCorked) {
      if (passesHeaders) response.flushHeaders()
      response.cork()
    }
    response.write(bytes)
  }
}
