// `npm run example:next`: builds and runs examples/next with its worker and its server.
import { exampleDir, exampleEnv, serverArgs, startNext, startWorker } from './lib/next-example'
import { installApp, packInto, runIn } from './lib/package'
import { installPythonPackages } from './lib/python'
import { run } from './lib/run'
import { startLocalServer } from './lib/server'

// Not Next's usual port, where the example's service worker would stay and answer for the next app.
const url = `http://localhost:${process.env.PORT ?? 3100}`
const env = exampleEnv()

run('npm', ['run', '--silent', 'build'])
console.log('Installing and building the example.')
installPythonPackages('examples/next/worker/requirements.txt')
await packInto(exampleDir)
await installApp(exampleDir)

const worker = await startWorker(env)
env.PAPERCLIP_URL = await startLocalServer(serverArgs(worker.announced, url), env)
await runIn(exampleDir, ['npm', 'run', 'build'], env)
await startNext(exampleDir, ['start'], url, env)
console.log(`\nOpen ${url} and sign in with any account name and the password ${env.EXAMPLE_PASSWORD}`)
