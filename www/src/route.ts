import { useSyncExternalStore } from 'react'

const PAGES = ['analyze', 'ask', 'agents', 'shared'] as const

export type Page = (typeof PAGES)[number]

export interface Route {
  page: Page
  clipId: string | undefined
  /** A guest's token. Browsers send no fragment to a server, so it stays out of logs. */
  token: string | undefined
}

export function hrefOf(page: Page, ...parts: string[]): string {
  return ['#', page, ...parts].join('/')
}

function onHashChange(listener: () => void): () => void {
  addEventListener('hashchange', listener)
  return () => removeEventListener('hashchange', listener)
}

export function useRoute(): Route {
  const [, page, id = '', token = ''] = useSyncExternalStore(onHashChange, () => location.hash).split('/')
  return {
    page: PAGES.find((known) => known === page) ?? 'analyze',
    clipId: /^clp_[\w-]{1,92}$/.test(id) ? id : undefined,
    token: /^[\w.-]+$/.test(token) ? token : undefined,
  }
}
