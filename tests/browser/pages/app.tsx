// One slot under StrictMode. The query's `config` has the provider's props and the hook's options.
import { createClient } from 'paperclip-client'
import { PaperclipProvider, useCacheStatus, useClips, useClipState, usePaperclip } from 'paperclip-client/react'
import { Activity, StrictMode, useLayoutEffect } from 'react'
import { createRoot } from 'react-dom/client'

let config = JSON.parse(new URLSearchParams(location.search).get('config'))
const root = createRoot(document.getElementById('root'))
const app = (window.app = {
  createClient,
  /** Every commit, and every call of a callback. */
  commits: [],
  calls: [],
  /** What `onUserChange` was given. */
  users: [],
  configure(changes) {
    config = { ...config, ...changes }
    root.render(<App {...config} />)
  },
  unmount: () => root.unmount(),
  until: (handle, isMet) =>
    new Promise((resolve) => {
      const check = () => isMet(handle.getSnapshot()) && (stop(), resolve())
      const stop = handle.subscribe(check)
      check()
    }),
})

function Slot({ scope, options }) {
  const clip = useClipState({
    key: 'slot',
    ...options,
    onChunk: ({ type, data }) => app.calls.push(type === 'text' ? data.slice(0, 100) : type),
    onComplete: () => app.calls.push('complete'),
    onError: ({ code }) => app.calls.push(code),
    onReset: () => app.calls.push('reset'),
  })
  const [client, cacheStatus] = [usePaperclip(), useCacheStatus()]
  const { clipId, status, text, restoring, upload } = clip.state
  useLayoutEffect(() => {
    Object.assign(app, clip, { client, cacheStatus })
    app.commits.push({ scope, clipId, status, restoring, upload, text: text.slice(0, 100) })
  })
  return <output>{text.slice(0, 100)}</output>
}

function History({ scope, limit }) {
  const clips = useClips({ limit })
  useLayoutEffect(() => {
    app.clips = clips
    app.commits.push({ scope, listed: clips.map(({ clipId }) => clipId) })
  })
}

function ServerList({ options }) {
  const clips = useClips({ from: 'server', ...options })
  useLayoutEffect(() => {
    const { loading, connection, error } = clips
    app.list = { clips, loading, connection, error: error && { ...error, message: error.message } }
    app.commits.push({ serverListed: clips.map(({ clipId }) => clipId) })
  })
}

/** With `activity`, the provider is inside an `Activity` of that mode. */
function App({ hook, history, limit, list, activity, ...props }) {
  const provider = (
    <PaperclipProvider {...props} onUserChange={(user) => app.users.push(user)}>
      <input type="file" />
      <Slot scope={props.scope} options={hook} />
      {history && <History scope={props.scope} limit={limit} />}
      {list && <ServerList options={list} />}
    </PaperclipProvider>
  )
  return <StrictMode>{activity ? <Activity mode={activity}>{provider}</Activity> : provider}</StrictMode>
}

app.configure({})
