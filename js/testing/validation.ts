import { $defs } from '../../schema.json'
import type {
  AnswerRequest,
  CancelRequest,
  ChannelMessage,
  Envelope,
  ErrorDetail,
  RetryRequest,
  StartRequest,
  StateReport,
} from '../wire'
import { Failure, invalid } from './errors'

interface Bodies {
  AnswerRequest: AnswerRequest
  CancelRequest: CancelRequest
  ChannelMessage: ChannelMessage
  Envelope: Envelope
  RetryRequest: RetryRequest
  StartRequest: StartRequest
  StateReport: StateReport
}

/** The keywords that the protocol's schemas of requests use. */
interface Schema {
  $ref?: string
  type?: string | string[]
  enum?: unknown[]
  pattern?: string
  minLength?: number
  maxLength?: number
  minimum?: number
  maximum?: number
  maxItems?: number
  items?: Schema
  required?: string[]
  properties?: Record<string, Schema>
}

const definitions = $defs as unknown as Record<string, Schema>

/** Checks a body against the published schema, as the real server does. `at` points to it within the request. */
export function validate<Name extends keyof Bodies>(name: Name, value: unknown, at = ''): Bodies[Name] {
  const details = problems({ $ref: name }, value, at)
  if (details.length === 0) return value as Bodies[Name]
  throw new Failure('VALIDATION_FAILED', { message: details.map(({ message }) => message).join(' '), details })
}

/** The fields that the schema names, without those that are `null`. A server passes over the rest. */
export function knownFields<Name extends keyof Bodies>(name: Name, body: Bodies[Name]): Partial<Bodies[Name]> {
  const known = definitions[name]?.properties ?? {}
  const fields = Object.entries(body).filter(([field, value]) => Object.hasOwn(known, field) && value !== null)
  return Object.fromEntries(fields) as Partial<Bodies[Name]>
}

/** For an id that comes in a URL. */
export function checkId(name: string, id: string): void {
  if (!/^[\w-]{1,96}$/.test(id)) throw invalid(`/${name}`, `${name} needs an id of 1 to 96 letters, digits, _ or -.`)
}

function problems(schema: Schema, value: unknown, path: string): ErrorDetail[] {
  if (schema.$ref) return problems(definitions[schema.$ref.replace('#/$defs/', '')] ?? {}, value, path)
  const problem = ownProblem(schema, value)
  if (problem) return [{ path, message: `${path.slice(1) || 'The body'} ${problem}.` }]
  if (typeof value !== 'object' || value === null) return []

  const missing = (schema.required ?? []).filter((field) => !(field in value))
  const nested = Object.entries(value).flatMap(([field, member]) => {
    const memberSchema = schema.items ?? schema.properties?.[field]
    return memberSchema ? problems(memberSchema, member, `${path}/${field}`) : []
  })
  return [...missing.map((field) => ({ path: `${path}/${field}`, message: `The server needs ${field}.` })), ...nested]
}

/** What is wrong with the value itself, leaving its members aside. */
function ownProblem(schema: Schema, value: unknown): string | undefined {
  const types = [schema.type ?? []].flat()
  if (types.length > 0 && !types.some((type) => hasType(value, type))) return `is not of type ${types.join(' or ')}`
  if (schema.enum && !schema.enum.includes(value)) return `is not one of ${schema.enum.join(', ')}`
  if (typeof value === 'number' && !isWithin(value, schema.minimum, schema.maximum)) return 'is out of range'
  if (Array.isArray(value) && !isWithin(value.length, 0, schema.maxItems)) return 'has too many items'
  if (typeof value !== 'string') return undefined
  if (!isWithin(value.length, schema.minLength, schema.maxLength)) return 'is too short or too long'
  return schema.pattern && !new RegExp(schema.pattern).test(value) ? `does not match ${schema.pattern}` : undefined
}

function hasType(value: unknown, type: string): boolean {
  if (value === null) return type === 'null'
  if (Array.isArray(value)) return type === 'array'
  return type === 'integer' ? Number.isInteger(value) : typeof value === type
}

function isWithin(number: number, least = -Infinity, most = Infinity): boolean {
  return number >= least && number <= most
}
