import { join } from 'node:path'
import { cacheDir, root } from './paths'
import { programPath } from './programs'
import { run } from './run'

const venv = join(cacheDir, 'worker-venv')

/** The interpreter that has the packages of `python/requirements-dev.txt`. */
export const python = join(venv, 'bin/python')

/** With these, Python imports the worker package from this checkout, and leaves no files in it. */
export const pythonEnv = { PYTHONPATH: join(root, 'python'), PYTHONDONTWRITEBYTECODE: '1' }

export function installPythonPackages(requirements = 'python/requirements-dev.txt'): void {
  run(programPath('python3'), ['-m', 'venv', venv])
  run(python, ['-m', 'pip', 'install', '--quiet', '--disable-pip-version-check', '-r', requirements])
}
