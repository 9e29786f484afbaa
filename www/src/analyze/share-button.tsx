import { usePaperclip } from 'paperclip-client/react'
import { useState, type ReactElement } from 'react'
import { SHARE_DAYS } from '../../contract'
import { callBackend } from '../backend-calls'
import { Button } from '../common/button'
import { Dialog } from '../common/dialog'
import { Icon } from '../common/icon'
import { Notice, type Problem } from '../common/notice'
import { MAX_ROWS } from '../common/use-server-list'
import { hrefOf } from '../route'

const NO_LINK = { message: 'The link could not be made.', suggestion: 'Try again when you are online.' }
const ONLY_HERE = {
  message: 'The server no longer has this report, so it cannot be shared.',
  suggestion: 'This is the copy on this device.',
}

export function ShareButton({ clipId }: { clipId: string }): ReactElement {
  const client = usePaperclip()
  const [shared, setShared] = useState<{ link: string } | Problem>()

  async function share(): Promise<void> {
    try {
      // A cached report outlasts its expiry on the server, and its removal in another browser.
      const listed = await client.clips({ from: 'server', limit: MAX_ROWS })
      if (listed.length < MAX_ROWS && !listed.some((clip) => clip.clipId === clipId)) return setShared(ONLY_HERE)
      const { token } = await callBackend('share', { clipId })
      setShared({ link: new URL(hrefOf('shared', clipId, token), location.href).href })
    } catch {
      setShared(NO_LINK)
    }
  }

  const close = (): void => setShared(undefined)
  return (
    <>
      <Button onClick={() => void share()}>
        <Icon name="share" />
        Share
      </Button>
      {shared && (
        <Dialog title="Share this report" onClose={close}>
          {'link' in shared ? <GuestLink link={shared.link} /> : <Notice problem={shared} />}
          <footer>
            <Button onClick={close}>Close</Button>
          </footer>
        </Dialog>
      )}
    </>
  )
}

function GuestLink({ link }: { link: string }): ReactElement {
  const [outcome, setOutcome] = useState('')

  function copy(): void {
    navigator.clipboard.writeText(link).then(
      () => setOutcome('The link is copied.'),
      () => setOutcome('The browser did not allow that. Select the link, and copy it yourself.'),
    )
  }

  return (
    <>
      <p>
        For {SHARE_DAYS} days, whoever has this link can read this one report, and watch it while it is written. They
        cannot change it.
      </p>
      <div className="field-row">
        <input readOnly aria-label="Link" value={link} onFocus={(event) => event.target.select()} />
        <Button className="button primary" onClick={copy}>
          Copy
        </Button>
      </div>
      <p className="hint" role="status">
        {outcome || 'The demo serves only this computer, so try the link in a private window.'}
      </p>
    </>
  )
}
