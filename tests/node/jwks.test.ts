import { createHmac } from 'node:crypto'
import { createClient } from 'paperclip-client'
import { signToken } from 'paperclip-client/token'
import { describe, expect, test as baseTest } from 'vitest'
import { startRedis, startServer } from '../support'
import { using } from '../support/fixtures'
import { newKey, startIdentityProvider, toJwk, tokenPart } from '../support/identity-provider'
import { startScriptedServer } from '../support/scripted-worker'

const SECRET = 'a secret that is long enough for HS256'
const ana = { sub: 'ana' }

// These tests mostly wait for the server's next fetch, so they run side by side.
const test = baseTest.extend({
  // eslint-disable-next-line no-empty-pattern -- Vitest reads a fixture's needs from this pattern
  provider: async ({}, provide) => using(await startIdentityProvider('ES256'), provide),
  async setUp({ provider }, provide) {
    const servers = []
    await provide(async ({ args = [], env = {} } = {}) => {
      const server = await startScriptedServer({ args: [...provider.serverArgs, ...args], env })
      servers.push(server)
      return withQuestions(server)
    })
    await Promise.all(servers.map((server) => server.stop()))
  },
})

function withQuestions(server) {
  /** The user, or the status and the message of the refusal. */
  async function ask(token) {
    const answer = await fetch(`${server.url}/api/v1/clip/hello`, { headers: { authorization: `Bearer ${token}` } })
    const { user, error } = await answer.json()
    return user ?? `${answer.status} ${error.message}`
  }
  /** The same, but it outwaits a 503, which a stalled machine can cause. */
  async function verdict(token) {
    const answer = await ask(token)
    return answer.startsWith('503') ? verdict(token) : answer
  }
  return { server, ask, verdict }
}

const refused = (words) => expect.stringMatching(new RegExp(`^401 .*${words}`))
const unavailable = expect.stringMatching(/^503 .*identity provider/)

describe.concurrent('a token', () => {
  test('of each algorithm logs in, with a new key at once, and beside the secret', async ({ provider, setUp }) => {
    const { verdict } = await setUp({ env: { PAPERCLIP_JWT_SECRET: SECRET } })
    expect(await verdict(provider.token(ana))).toBe('ana')
    const keys = [provider.rotate('RS256'), provider.rotate('ES256'), provider.rotate('EdDSA')]
    for (const key of keys) {
      expect(await verdict(provider.token(ana, { key }))).toBe('ana')
      expect(await verdict(provider.token(ana, { key, header: { kid: undefined } }))).toBe('ana')
    }
    expect(await verdict(provider.token({ ...ana, aud: ['another app', provider.audience] }))).toBe('ana')
    expect(await verdict(await signToken({ sub: 'bo', expiresIn: 3600 }, SECRET))).toBe('bo')
  })

  test('grants by a pattern only if that names channels or sessions', async ({ provider, setUp }) => {
    const { server, verdict } = await setUp({ env: { PAPERCLIP_JWT_SECRET: SECRET } })
    await verdict(provider.token(ana))
    async function firstEvent(token) {
      const url = `${server.url}/api/v1/clip/stream?live=false&cursor=chn_team`
      const answer = await fetch(url, { headers: { authorization: `Bearer ${token}` } })
      return /^event: (\w+)/.exec(await answer.text())[1]
    }
    const grants = [['*'], ['*team', 'c*'], ['*', 'chn_*'], ['chn_team']]
    const events = await Promise.all(grants.map((read) => firstEvent(provider.token({ ...ana, read }))))
    expect(events).toEqual(['gone', 'gone', 'sync', 'sync'])
    expect(await firstEvent(await signToken({ ...ana, read: ['*'] }, SECRET))).toBe('sync')
  })

  test.for([{}, { PAPERCLIP_JWT_SECRET: SECRET }])(
    'that is wrong in any way is refused, with %o',
    async (env, { provider, setUp }) => {
      const { verdict } = await setUp({ env })
      const rsa = provider.rotate('RS256')
      const claims = provider.token(ana).split('.')[1]
      const withSecret = (secret) => {
        const signed = `${tokenPart({ alg: 'HS256', kid: rsa.id })}.${claims}`
        return `${signed}.${createHmac('sha256', secret).update(signed).digest('base64url')}`
      }
      const cases = [
        [provider.token({ ...ana, iss: 'https://other.example/' }), 'issuer'],
        [provider.token({ ...ana, iss: undefined }), '`iss`'],
        [provider.token({ ...ana, aud: 'another app' }), 'audience'],
        [provider.token({ ...ana, aud: [] }), 'audience'],
        [provider.token({ ...ana, aud: 7 }), ''],
        [provider.token({ ...ana, aud: undefined }), '`aud`'],
        [provider.token({ ...ana, exp: Date.now() / 1000 - 5 }), 'expired'],
        [provider.token({ ...ana, exp: 0 }), 'expired'],
        [provider.token({ ...ana, nbf: Date.now() / 1000 + 1800 }), 'not valid yet'],
        [provider.token({ sub: '' }), '`sub`'],
        [provider.token(ana, { key: newKey('ES256') }), 'any key'],
        [provider.token(ana, { key: { ...newKey('EdDSA'), id: rsa.id } }), 'any key'],
        [provider.token(ana, { key: { ...newKey('ES256'), id: provider.keys[0].id } }), 'any key'],
        [provider.token(ana, { header: { alg: 'PS256' } }), 'RS256, ES256 or EdDSA'],
        [`${tokenPart({ alg: 'none' })}.${claims}.`, 'RS256, ES256 or EdDSA'],
        [withSecret(rsa.publicKey.export({ type: 'spki', format: 'pem' })), 'signed with'],
        [withSecret(rsa.publicKey.export({ type: 'pkcs1', format: 'der' })), 'signed with'],
        [withSecret(''), 'signed with'],
        ['nonsense', 'not a JWT'],
      ]
      const verdicts = await Promise.all(cases.map(([token]) => verdict(token)))
      expect(verdicts).toEqual(cases.map(([, words]) => refused(words)))
    },
  )
})

describe.concurrent('the key set', () => {
  test('is fetched again unasked, so that a withdrawn key stops logging in', async ({ provider, setUp, expect }) => {
    const { verdict } = await setUp({ args: ['--jwks-refresh-ms', '1'] })
    const old = provider.token(ana)
    expect(await verdict(old)).toBe('ana')
    provider.rotate()
    provider.retireOldKeys()
    await expect.poll(() => verdict(old)).toEqual(refused('any key'))
    expect(await verdict(provider.token(ana))).toBe('ana')
  })

  test('may hold keys for other uses, which log nobody in', async ({ provider, setUp }) => {
    const { verdict } = await setUp()
    const [good, forEncryption] = [newKey('EdDSA'), newKey('ES256')]
    const keys = [{ kty: 'future' }, { ...toJwk(forEncryption), use: 'enc' }, { ...toJwk(good), alg: undefined }]
    provider.fault = (response) => response.end(`\uFEFF${JSON.stringify({ keys })}`)
    const verdicts = await Promise.all([good, forEncryption].map((key) => verdict(provider.token(ana, { key }))))
    expect(verdicts).toEqual(['ana', refused('any key')])
  })

  test('is not fetched once a request', async ({ provider, setUp }) => {
    const { verdict } = await setUp()
    const forged = () => provider.token(ana, { key: newKey('ES256') })
    const began = Date.now()
    const verdicts = await Promise.all(Array.from({ length: 200 }, () => verdict(forged())))
    verdicts.push(await verdict(forged()))
    expect(verdicts).toEqual(verdicts.map(() => refused('any key')))
    // Fetches are two seconds apart or more, so a slow machine only raises the allowance.
    expect(provider.fetches).toBeLessThanOrEqual(3 + (Date.now() - began) / 2000)
  })

  test.for([
    ['fails', (response) => response.writeHead(500).end()],
    ['is a page', (response) => response.end('<h1>Maintenance</h1>')],
    ['is empty', (response) => response.end('{"keys":[]}')],
    ['never comes', () => {}],
  ])('that %s logs nobody out', async ([, fault], { provider, setUp }) => {
    const { ask, verdict } = await setUp()
    const known = provider.token(ana)
    expect(await verdict(known)).toBe('ana')
    provider.fault = fault
    provider.rotate()
    expect(await ask(provider.token(ana))).toEqual(unavailable)
    expect(await ask(known)).toBe('ana')
  })

  test('that is down over a restart makes a client wait, and its job goes on', async ({
    provider,
    setUp,
    onTestFinished,
  }) => {
    const { server, ask } = await setUp()
    const token = provider.token(ana)
    provider.fault = (response) => response.destroy()
    await server.restart()
    const client = createClient({ baseUrl: server.url, headers: { authorization: `Bearer ${token}` } })
    onTestFinished(() => client.dispose())
    const handle = client.startClip(server.job().finish('Done.').request)

    expect([await ask(token), await ask(token)]).toEqual([unavailable, unavailable])
    provider.fault = undefined
    expect(await handle.done).toMatchObject({ status: 'completed', text: 'Done.' })
  })
})

test("without a secret, a worker fetches an upload from another node than the job's", async ({
  provider,
  setUp,
  onTestFinished,
}) => {
  const redis = await startRedis()
  onTestFinished(() => redis.stop())
  const { server, verdict } = await setUp({ args: ['--redis', redis.url, '--files', '.'] })
  const { server: other } = await setUp({ args: ['--redis', redis.url, '--files', server.dir] })
  const token = provider.token(ana)
  await verdict(token)
  const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json', accept: 'application/json' }
  const job = server.job()
  const file_attachments = [{ name: 'a.txt', mime_type: 'text/plain', file_id: 'fil_1', parts: 1, size: 5 }]
  await fetch(`${server.url}/api/v1/clip/files/fil_1/0`, { method: 'PUT', headers, body: 'hello' })
  const body = JSON.stringify({ ...job.request, file_attachments })
  await fetch(`${server.url}/api/v1/clip/start`, { method: 'POST', headers, body })

  await expect.poll(() => job.runs).toHaveLength(1)
  const download = await fetch(job.runs[0].file_attachments[0].url.replace(server.url, other.url))
  expect(await download.text()).toBe('hello')
})

test('the server does not start without an issuer and an audience', async ({ provider }) => {
  const { serverArgs } = provider
  await expect(startServer({ args: serverArgs.slice(0, 4) })).rejects.toThrow('--jwt-audience')
  await expect(startServer({ args: serverArgs.with(3, ' ') })).rejects.toThrow('--jwt-issuer')
})
