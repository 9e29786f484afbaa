import { StrictMode } from 'react'
import { createRoot } from 'react-dom/client'
import { App } from './app'
import './styles/base.css'
import './styles/controls.css'
import './styles/job.css'
import './styles/analyze.css'
import './styles/report.css'
import './styles/ask.css'
import './styles/agents.css'

createRoot(document.getElementById('root') as HTMLElement).render(
  <StrictMode>
    <App />
  </StrictMode>,
)

// Browsers allow a service worker only on HTTPS and localhost.
if (import.meta.env.PROD && 'serviceWorker' in navigator) void navigator.serviceWorker.register('/service-worker.js')
