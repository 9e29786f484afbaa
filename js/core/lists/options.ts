import { misuse } from '../../error'
import type { ClipListOptions } from '../types'

const MAX_ROWS = 1000
const MAX_TAG_LENGTH = 256

export function checkListOptions({ from = 'cache', tag, limit = 0 }: ClipListOptions): void {
  if (from !== 'cache' && from !== 'server') {
    throw misuse(`There is no list from ${JSON.stringify(from)}.`, "Give 'cache' or 'server' as `from`.")
  }
  if (tag != null && !(typeof tag === 'string' && tag && [...tag].length <= MAX_TAG_LENGTH)) {
    throw misuse(`${JSON.stringify(tag)} is not a tag.`, `Give a string of 1 to ${MAX_TAG_LENGTH} characters.`)
  }
  if (from === 'server' && !(Number.isInteger(limit) && limit >= 0 && limit <= MAX_ROWS)) {
    throw misuse(`The server cannot list ${limit} clips.`, `Give a whole number up to ${MAX_ROWS} as \`limit\`.`)
  }
}
