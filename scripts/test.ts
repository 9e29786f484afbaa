// `npm test`: the Rust tests, then the Python and JavaScript ones. Arguments go to Vitest.
import { availableParallelism } from 'node:os'
import { workerDir } from './lib/next-example'
import { prepareTests } from './lib/prepare-tests'
import { python, pythonEnv } from './lib/python'
import { run } from './lib/run'

prepareTests()
// The server's tests spend most of their time waiting for leases, so one thread for each core leaves a small machine idle.
const threads = process.env.RUST_TEST_THREADS ?? String(Math.max(4, availableParallelism()))
run('cargo', ['test', '--workspace'], { RUST_TEST_THREADS: threads })
run(python, ['-m', 'pytest', '--quiet', '-p', 'no:cacheprovider', 'tests/python'], {
  ...pythonEnv,
  PYTHONPATH: workerDir,
})
run('tsx', ['scripts/extract-snippets.ts'])
run('vitest', ['run', '--project=!apps', ...process.argv.slice(2)])
