import { lazy, type ReactElement } from 'react'
import { Notice } from '../common/notice'

function NotLoaded(): ReactElement {
  return <Notice problem={{ message: 'The chat could not be loaded.', suggestion: 'Go online and reload the page.' }} />
}

/** The AI SDK is large, so it loads with its page. A failure to load it must not take the other pages down. */
export const LazyAskPage = lazy(() =>
  import('./ask-page').then(
    ({ AskPage }) => ({ default: AskPage }),
    () => ({ default: NotLoaded }),
  ),
)
