import { createHmac } from 'node:crypto'
import { signShareToken, signToken } from 'paperclip-client/token'
import { afterEach, expect, test, vi } from 'vitest'

const secret = 'a secret of more than thirty-two bytes, with ü'
const decode = (part) => JSON.parse(Buffer.from(part, 'base64url').toString())

afterEach(() => vi.useRealTimers())

test('signs the claims with HS256, in unpadded base64url', async () => {
  vi.setSystemTime(1_800_000_000_500)
  const token = await signToken({ sub: '李 ???>>>', read: ['chn_team-*'], write: [], expiresIn: 60 }, secret)
  const [header, claims, signature] = token.split('.')

  expect(token).toMatch(/^[\w-]+\.[\w-]+\.[\w-]+$/)
  expect(decode(header)).toEqual({ alg: 'HS256', typ: 'JWT' })
  expect(decode(claims)).toEqual({ sub: '李 ???>>>', read: ['chn_team-*'], write: [], iat: 1.8e9, exp: 1.8e9 + 60 })
  expect(signature).toBe(createHmac('sha256', secret).update(`${header}.${claims}`).digest('base64url'))
})

test('by default a token lasts an hour and grants no patterns', async () => {
  const { iat, ...claims } = decode((await signToken({ sub: 'u1' }, secret)).split('.')[1])
  expect(claims).toEqual({ sub: 'u1', exp: iat + 3600 })
})

test("a guest's token names one clip and its owner", async () => {
  const token = await signShareToken({ clipId: 'clp_1', owner: 'u1', expiresIn: 60 }, secret)
  const { iat, ...claims } = decode(token.split('.')[1])
  expect(claims).toEqual({ sub: 'guest:clp_1', read: ['clp_1'], shared_by: 'u1', exp: iat + 60 })
  await expect(signShareToken({ clipId: 'clp_1' }, secret)).rejects.toThrow("owner's id")
  for (const clipId of ['*', 'chn_team', 'pc-1', undefined]) {
    await expect(signShareToken({ clipId, owner: 'u1' }, secret)).rejects.toThrow('is not the id of a clip')
  }
})

test.each([
  ['no secret', { sub: 'u1' }, undefined, /PAPERCLIP_JWT_SECRET/],
  ['a short secret', { sub: 'u1' }, 'secret', /at least 32 bytes/],
  ['a numeric user', { sub: 7 }, secret, /String\(user\.id\)/],
  ['no claims', undefined, secret, /user's id/],
  ['a lifetime in words', { sub: 'u1', expiresIn: '1h' }, secret, /number of seconds/],
  ['a lifetime in the past', { sub: 'u1', expiresIn: -1 }, secret, /number of seconds/],
  ['a lone pattern', { sub: 'u1', read: 'chn_*' }, secret, /`read` is an array/],
])('says how to fix %s', async (_, claims, key, advice) => {
  await expect(signToken(claims, key)).rejects.toThrow(advice)
})
