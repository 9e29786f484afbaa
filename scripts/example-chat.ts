// `npm run example:chat`: builds and runs examples/chat with its server.
import { chatExampleDir, chatExampleEnv, chatServerArgs } from './lib/chat-example'
import { startNext } from './lib/next-example'
import { installApp, packInto, runIn } from './lib/package'
import { run } from './lib/run'
import { startLocalServer } from './lib/server'

const url = `http://localhost:${process.env.PORT ?? 3000}`
const env = chatExampleEnv()

run('npm', ['run', '--silent', 'build'])
console.log('Installing and building the example.')
await packInto(chatExampleDir)
await installApp(chatExampleDir)

env.PAPERCLIP_URL = await startLocalServer(chatServerArgs(url), env)
await runIn(chatExampleDir, ['npm', 'run', 'build'], env)
await startNext(chatExampleDir, ['start'], url, env)
console.log(`\nOpen ${url} and sign in with any account name and the password ${env.EXAMPLE_PASSWORD}`)
