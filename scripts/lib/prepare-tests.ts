import { installPrograms, installS3Server } from './programs'
import { installPythonPackages } from './python'
import { run } from './run'

/** Installs the programs that the tests run, and builds the package and the server. */
export function prepareTests(): void {
  installPrograms()
  installS3Server()
  installPythonPackages()
  run('npm', ['run', '--silent', 'build'])
  // With the tests' targets, so that the server binary and `cargo test` share compiled dependencies.
  run('cargo', ['build', '--workspace', '--bins', '--tests'])
}
