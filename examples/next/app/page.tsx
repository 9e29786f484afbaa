import type { ReactNode } from 'react'
import { App } from '../components/App'

// The page is the same for every user, so the copy that is kept for offline use gives nothing away.
export default function Page(): ReactNode {
  return <App />
}
