name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

env:
  RUST_VERSION: "1.95.0"
  TENANTRY_CONSOLE: required

jobs:
  # Each gives the CLI for its runner, and the functions for the same architecture.
  linux:
    strategy:
      matrix:
        include:
          - { runner: ubuntu-22.04, arch: x86_64 }
          - { runner: ubuntu-22.04-arm, arch: arm64 }
    runs-on: ${{ matrix.runner }}
    env:
      ARCH: ${{ matrix.arch }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with: { node-version: 22 }
      - uses: actions/setup-python@v5
        with: { python-version: "3.11" }
      - uses: mamba-org/setup-micromamba@v2
      - run: rustup toolchain install "$RUST_VERSION" --profile minimal && rustup default "$RUST_VERSION"
      - name: Package
        run: |
          eval "$(scripts/install-tools lambda)"
          scripts/package --arch "$ARCH"
          mkdir release
          mv dist/tenantry-*.tar.gz release/
          tar -czf "release/functions-$ARCH.tar.gz" dist
      - uses: actions/upload-artifact@v4
        with: { name: "linux-${{ matrix.arch }}", path: release/, if-no-files-found: error }

  macos:
    runs-on: macos-14
    strategy:
      matrix:
        target: [aarch64-apple-darwin, x86_64-apple-darwin]
    env:
      TARGET_TRIPLE: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with: { node-version: 22 }
      - run: rustup toolchain install "$RUST_VERSION" --profile minimal --target "$TARGET_TRIPLE" && rustup default "$RUST_VERSION"
      - name: Package
        run: |
          cargo build --release --locked --package tenantry --target "$TARGET_TRIPLE"
          mkdir release
          cp "target/$TARGET_TRIPLE/release/tenantry" .
          tar -czf "release/tenantry-${GITHUB_REF_NAME#v}-$TARGET_TRIPLE.tar.gz" tenantry LICENSE
      - uses: actions/upload-artifact@v4
        with: { name: "${{ matrix.target }}", path: release/, if-no-files-found: error }

  publish:
    needs: [linux, macos]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with: { merge-multiple: true }
      - name: Publish
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum -- *.tar.gz >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --verify-tag --notes "CHANGELOG.md has the changes and the upgrade steps." \
            ./*.tar.gz SHA256SUMS
