/**
 * A turn is one clip, whose id is `chat_<time>_<browser>_<series>_<random>`. Ids sort in the order in which the turns
 * were sent. Its request holds the whole conversation, so it replaces the turns that it was built on. In a series, each
 * turn replaces all the earlier ones. Two tabs that send at once are therefore in different series.
 */

import type { Notes } from './notes'

const TIME_DIGITS = 9

export function randomName(): string {
  return Array.from(crypto.getRandomValues(new Uint8Array(5)), (byte) => byte.toString(16).padStart(2, '0')).join('')
}

/** Names this browser among the user's own. A logout forgets it. */
export function browserName(notes: Notes): string {
  const name = notes.get<string>('browser') ?? randomName()
  notes.set('browser', name)
  return name
}

export function isFromThisBrowser(id: string, notes: Notes): boolean {
  return id.split('_')[2] === notes.get('browser')
}

export function isTurnId(id: string): boolean {
  return /^chat_[0-9a-z]{9}(_[0-9a-f]+){3}$/.test(id)
}

/** It sorts after all of `earlier`, whatever the clocks of other devices say. */
export function newTurnId(browser: string, series: string, earlier: readonly string[]): string {
  const time = Math.max(Date.now(), ...earlier.map((id) => parseInt(id.split('_')[1]!, 36) + 1))
  return ['chat', time.toString(36).padStart(TIME_DIGITS, '0'), browser, series, randomName()].join('_')
}

export function seriesOf(id: string): string {
  return id.split('_')[3]!
}

/** One id stands for all the earlier ones of its series, so this list does not grow with each turn. */
export function lastOfEachSeries(ids: readonly string[]): string[] {
  return [...new Map([...ids].sort().map((id) => [seriesOf(id), id])).values()]
}

export function isCovered(id: string, lastIds: readonly string[]): boolean {
  return lastIds.some((last) => seriesOf(last) === seriesOf(id) && id <= last)
}
