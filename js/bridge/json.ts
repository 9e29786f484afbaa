import { PaperclipError } from '../error'
import type { ErrorBody } from '../wire'
import type { JsonText } from './boundary'

export function parseJson<T>(text: JsonText<T> | null): T | null {
  return text === null ? null : (JSON.parse(text) as T)
}

export function parseError(text: JsonText<ErrorBody> | null): PaperclipError | null {
  return text === null ? null : new PaperclipError(parseJson(text)!)
}
