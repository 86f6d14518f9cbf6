# Started by hand, it builds and tries everything and publishes nothing.
name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  RUSTUP_TOOLCHAIN: "1.95"

jobs:
  versions:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v6
        with: { persist-credentials: false }
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - if: github.event_name == 'push'
        run: scripts/release.py check "$GITHUB_REF_NAME"

  tests:
    needs: versions
    uses: ./.github/workflows/ci.yml

  build:
    needs: versions
    strategy:
      fail-fast: false
      matrix:
        include:
          # What is built on an old glibc runs on any newer one.
          - { runner: ubuntu-24.04, container: quay.io/pypa/manylinux_2_28_x86_64 }
          - { runner: ubuntu-24.04-arm, container: quay.io/pypa/manylinux_2_28_aarch64 }
          - { runner: macos-15-intel }
          - { runner: macos-15 }
          - { runner: windows-2025, suffix: .exe }
    runs-on: ${{ matrix.runner }}
    container: ${{ matrix.container }}
    env:
      # Otherwise the C in SQLite and the allocator is compiled for the runner's own macOS.
      MACOSX_DEPLOYMENT_TARGET: "11.0"
    steps:
      - uses: actions/checkout@v6
        with: { persist-credentials: false }
      - uses: actions/setup-node@v6
        with: { node-version: 24, package-manager-cache: false }
      - if: ${{ !matrix.container }}
        uses: actions/setup-python@v6
        with: { python-version: "3.12" }
      - if: matrix.container
        name: Give the container rustup and a Python
        run: |
          curl --proto =https --fail --silent --show-error https://sh.rustup.rs | sh -s -- -y --default-toolchain none
          printf '%s\n' "$HOME/.cargo/bin" /opt/python/cp312-cp312/bin >>"$GITHUB_PATH"
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --no-self-update
      - run: python -m pip install --constraint bindings/python/requirements.txt maturin
      - name: The program
        env:
          SUFFIX: ${{ matrix.suffix }}
        run: |
          cargo build --locked --release --package upheld-cli
          python scripts/release.py program "target/release/upheld$SUFFIX"
      - name: The addon
        run: |
          node bindings/node/build.mjs
          python scripts/release.py addon bindings/node/dist/*.node
      - run: maturin build --locked --release --compatibility pypi --out target/dist/pypi
      - uses: actions/upload-artifact@v6
        with:
          name: built-${{ matrix.runner }}
          path: target/dist
          if-no-files-found: error

  gather:
    needs: build
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v6
        with: { persist-credentials: false }
      - uses: actions/setup-node@v6
        with: { node-version: 24, package-manager-cache: false }
      - uses: actions/setup-python@v6
        with: { python-version: "3.12" }
      - uses: actions/download-artifact@v7
        with: { pattern: built-*, merge-multiple: true, path: target/dist }
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: python -m pip install --constraint bindings/python/requirements.txt maturin
      - run: maturin sdist --out target/dist/pypi
      - run: scripts/release.py package
      - run: scripts/release.py checksums
      - uses: actions/upload-artifact@v6
        with: { name: dist, path: target/dist, if-no-files-found: error }

  try:
    needs: gather
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15-intel, macos-15, windows-2025]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v6
        with: { persist-credentials: false }
      - uses: actions/setup-node@v6
        with: { node-version: 20, package-manager-cache: false }
      - uses: actions/setup-python@v6
        with: { python-version: "3.12" }
      - uses: actions/download-artifact@v7
        with: { name: dist, path: target/dist }
      - run: python scripts/release.py try-program
      - run: python scripts/release.py try-wheel
      - run: python scripts/release.py try-npm

  # The jobs that may publish check nothing out, and run none of the project's code. Each registry trusts an environment
  # of its own, so that neither job can publish to the other's.
  pypi:
    if: github.event_name == 'push'
    needs: [tests, try]
    runs-on: ubuntu-24.04
    environment: pypi
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v7
        with: { name: dist }
      - uses: pypa/gh-action-pypi-publish@release/v1
        with: { packages-dir: pypi, skip-existing: true }

  npm:
    if: github.event_name == 'push'
    needs: [tests, try]
    runs-on: ubuntu-24.04
    environment: npm
    permissions:
      id-token: write
    steps:
      - uses: actions/setup-node@v6
        with: { node-version: 24, package-manager-cache: false }
      - uses: actions/download-artifact@v7
        with: { name: dist }
      - name: Publish the addons and then the package, except what an earlier attempt published
        run: |
          version=${GITHUB_REF_NAME#v}
          for file in ./npm/upheld-*-"$version".tgz "./npm/upheld-$version.tgz"; do
            published=$(npm view "$(basename "$file" "-$version.tgz")@$version" version 2>/dev/null || true)
            [ -n "$published" ] || npm publish --access public "$file"
          done

  github:
    needs: [pypi, npm]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v7
        with: { name: dist }
      - env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes SHA256SUMS ./*/*
