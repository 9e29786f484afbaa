// `npm run lint:python`: Ruff and mypy on the Python package, and on the examples and tests that use it.
import { installPythonPackages, python } from './lib/python'
import { run } from './lib/run'

const FOLDERS = ['python', 'examples/next/worker', 'examples/queues', 'tests/python', 'tests/support/workers']
const CONFIG = 'python/pyproject.toml'

installPythonPackages()
run(python, ['-m', 'ruff', 'check', '--config', CONFIG, ...FOLDERS])
run(python, ['-m', 'ruff', 'format', '--check', '--config', CONFIG, ...FOLDERS])
run(python, ['-m', 'mypy', '--config-file', CONFIG, ...FOLDERS])
