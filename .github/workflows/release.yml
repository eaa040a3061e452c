# Builds the program and the Python wheel for each platform, and tries both there. It publishes nothing.
name: Release builds

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  RUST_VERSION: "1.95"

jobs:
  build:
    name: ${{ matrix.platform }}
    runs-on: ${{ matrix.runner }}
    strategy:
      fail-fast: false
      matrix:
        include:
          # The oldest runners, so that the program starts with an older C library too.
          - { platform: linux-x86_64, runner: ubuntu-24.04 }
          - { platform: linux-aarch64, runner: ubuntu-24.04-arm }
          - { platform: macos-aarch64, runner: macos-15 }
          - { platform: macos-x86_64, runner: macos-15-intel }
          - { platform: windows-x86_64, runner: windows-2025, suffix: .exe }
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - name: Install Rust
        run: rustup toolchain install "$RUST_VERSION" --profile minimal && rustup default "$RUST_VERSION"

      - name: Check compiled code and proofs on this processor
        run: cargo test --locked --lib --test derivatives

      - name: Build the program
        run: |
          cargo build --locked --release
          target/release/sa-jit "x^4 - 3x^2 + 0.5x" | grep "global minimum, proved"
          mkdir dist
          # An archive keeps the file executable, which an artifact alone does not.
          tar -czf "dist/sa-jit-${{ matrix.platform }}.tar.gz" README.md LICENSE-* -C target/release "sa-jit${{ matrix.suffix }}"

      # One wheel serves Python 3.10 and later. On Linux it is built in a manylinux container, hence its own target folder.
      - name: Build the wheel
        uses: PyO3/maturin-action@v1
        with:
          rust-toolchain: ${{ env.RUST_VERSION }}
          manylinux: "2_28"
          args: --locked --release --manifest-path python/Cargo.toml --target-dir target/wheel --out dist
      - name: Try the wheel
        run: |
          pip install dist/*.whl
          python -c "import sa_jit; assert sa_jit.minimize(lambda x: (x[0] - 1)**2, bounds=[(-5, 5)]).proved"

      - uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.platform }}
          path: dist
