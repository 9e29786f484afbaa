# Builds the release files with a binary for every platform, and keeps them as an artifact. It publishes nothing.
# This workflow has been linted, and has not been run.
name: Release files

on:
  push:
    tags: ['v*']
  workflow_dispatch:

permissions:
  contents: read

jobs:
  server:
    strategy:
      matrix:
        include:
          # A Linux binary needs the glibc that it was built with or a later one, so these runners are old.
          - { platform: linux-x64, runner: ubuntu-22.04 }
          - { platform: linux-arm64, runner: ubuntu-22.04-arm }
          - { platform: darwin-x64, runner: macos-15-intel }
          - { platform: darwin-arm64, runner: macos-15 }
          - { platform: win32-x64, runner: windows-2025, extension: .exe }
    runs-on: ${{ matrix.runner }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
      - run: rustup default stable && rustup update stable --no-self-update
      - run: cargo build --release --locked --package paperclip-server
      - run: target/release/paperclip-server --version
      - uses: actions/upload-artifact@v5
        with:
          name: ${{ matrix.platform }}
          path: target/release/paperclip-server${{ matrix.extension }}
          if-no-files-found: error

  packages:
    needs: server
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 24
      - run: rustup default stable && rustup update stable --no-self-update
      - uses: actions/download-artifact@v6
        with:
          path: ${{ runner.temp }}/binaries
      - run: npm run release -- --binaries "$RUNNER_TEMP/binaries"
      - uses: actions/upload-artifact@v5
        with:
          name: release
          path: release
