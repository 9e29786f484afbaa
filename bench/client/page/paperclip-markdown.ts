import { Streamdown } from 'streamdown'
import { paperclip } from './paperclip-contender'
import { enter } from './harness'

enter({ ...paperclip, Text: Streamdown })
