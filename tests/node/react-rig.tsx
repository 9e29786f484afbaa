import { cleanup, configure } from '@testing-library/react'
import { PaperclipProvider } from 'paperclip-client/react'
import { StrictMode } from 'react'
import { afterEach } from 'vitest'
import { rig } from './rig'

/** Sets Testing Library up for the calling file. `wrapper` provides the test's client, in strict mode. */
export function reactRig() {
  configure({ asyncUtilTimeout: 30_000 })
  afterEach(cleanup)
  return rig().extend({
    wrapper: ({ client }, provide) =>
      provide(({ children }) => (
        <StrictMode>
          <PaperclipProvider client={client}>{children}</PaperclipProvider>
        </StrictMode>
      )),
  })
}
