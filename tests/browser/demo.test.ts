// The demo's tests are one suite, so that they share a build, a backend and a browser.
import './demo/reports'
import './demo/documents'
import './demo/history'
import './demo/backend'
import './demo/chat'
import './demo/agents'
