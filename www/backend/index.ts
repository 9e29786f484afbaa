// The demo's backend: a worker for its jobs, a few endpoints for its page, and the Paperclip server between them.
import { getRequestListener } from '@hono/node-server'
import { createClient } from 'paperclip-client'
import { createWorker, JobError, type JobHandler } from 'paperclip-client/worker'
import { randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { createServer } from 'node:http'
import type { AddressInfo } from 'node:net'
import { CHAT_MODEL, OWNER, REPORT_MODEL } from '../contract'
import { chat, type ModelProvider } from './chat-job'
import { createEndpoints } from './endpoints'
import { createLogins, type Logins } from './logins'
import { report } from './report-job'
import { startRestartableServer, type ServerOptions } from './restartable-server'
import { serveSite, type SiteOptions } from './site'

type RequestHandler = (request: Request) => Promise<Response>

export interface BackendOptions {
  server: ServerOptions
  site: SiteOptions
  /** Signs logins and share links. */
  secret: string
  /** Where the chat's models are. Without it, the page says how to connect one. */
  provider?: ModelProvider
}

export interface Backend {
  demoUrl: string
  serverUrl: string
  logins: Logins
  stop(): Promise<void>
}

/** Jobs can cost money, so a worker checks whom it runs them for. */
function forOwnerOnly(handler: JobHandler): JobHandler {
  return (job) => {
    if (job.user !== OWNER) throw new JobError('Only the owner of this demo may start a job.')
    return handler(job)
  }
}

export async function startBackend({ secret, provider, ...options }: BackendOptions): Promise<Backend> {
  const logins = createLogins(secret)
  const key = randomUUID()

  // The server is told this address before there is anything to answer with, so early requests wait.
  let answerWith!: (handler: RequestHandler) => void
  const handler = new Promise<RequestHandler>((resolve) => (answerWith = resolve))
  const listener = getRequestListener(async (request) => (await handler)(request), { overrideGlobalObjects: false })
  const http = createServer(listener).listen(0, '127.0.0.1')
  await once(http, 'listening')
  const backendUrl = `http://127.0.0.1:${(http.address() as AddressInfo).port}`

  const server = await startRestartableServer(options.server, {
    PAPERCLIP_HOST: '127.0.0.1',
    PAPERCLIP_JWT_SECRET: secret,
    PAPERCLIP_ROUTES: undefined,
    PAPERCLIP_UPSTREAM: `${backendUrl}/jobs`,
    PAPERCLIP_UPSTREAM_KIND: 'worker',
    PAPERCLIP_UPSTREAM_KEY: key,
    PAPERCLIP_ALLOW_MODEL: ['analyzer', REPORT_MODEL, CHAT_MODEL].join(),
  })
  const client = createClient({
    baseUrl: server.url,
    headers: async () => ({ authorization: `Bearer ${await logins.workerToken()}` }),
  })

  const worker = createWorker(
    {
      [REPORT_MODEL]: forOwnerOnly((job) => report(job, client)),
      [CHAT_MODEL]: forOwnerOnly((job) => chat(job, provider)),
    },
    { key },
  )
  const endpoints = createEndpoints({
    token: async () => ({ token: await logins.pageToken() }),
    share: async ({ clipId }) => ({ token: await logins.shareToken(String(clipId)) }),
    restart: async () => ({ pid: await server.restart() }),
    model: () => ({ connected: provider !== undefined }),
  })
  answerWith((request) => (new URL(request.url).pathname === '/jobs' ? worker(request) : endpoints(request)))

  const site = await serveSite(options.site, server.url, backendUrl)
  return {
    demoUrl: site.resolvedUrls!.local[0]!,
    serverUrl: server.url,
    logins,
    async stop() {
      client.dispose()
      http.close().closeAllConnections()
      await Promise.all([site.close(), server.stop()])
    },
  }
}
