import { Streamdown } from 'streamdown'
import { aiSdk } from './ai-sdk-contender'
import { enter } from './harness'

enter({ ...aiSdk, Text: Streamdown })
