// Each question is answered as soon as it shows, with its own data.
import { useClipState } from 'paperclip-client/react'
import { useEffect } from 'react'
import { viewOf } from './client'
import { enter } from './harness'
import { paperclip } from './paperclip-contender'
import { requestOf } from './request'
import { job } from './steps'

enter({
  ...paperclip,
  useView() {
    const { state, startClip, answer } = useClipState()
    useEffect(() => void (state.question && answer(state.question.data)), [state.question, answer])
    return viewOf(state, () => startClip(requestOf(job)))
  },
})
