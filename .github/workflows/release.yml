name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { name: linux-x86_64, runner: ubuntu-24.04, image: manylinux_2_28_x86_64 }
          - { name: linux-aarch64, runner: ubuntu-24.04-arm, image: manylinux_2_28_aarch64 }
          - { name: macos-aarch64, runner: macos-15 }
          - { name: macos-x86_64, runner: macos-15-intel }
          - { name: windows-x86_64, runner: windows-2025 }
    runs-on: ${{ matrix.runner }}
    defaults:
      run:
        shell: bash
    env:
      RUSTUP_TOOLCHAIN: "1.95"
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: |
          rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
          python -m pip install maturin pandas psutil pyarrow pytest beets
      - if: ${{ !matrix.image }}
        run: python scripts/release.py
      # The static binary needs a glibc with its name resolver built in, and the wheel an old one.
      - if: ${{ matrix.image }}
        env:
          IMAGE: quay.io/pypa/${{ matrix.image }}
        run: |
          python scripts/release.py --only archive
          docker run --rm --volume "$PWD:/project" --workdir /project \
            --volume "$(rustc --print sysroot):/rust:ro" --env CARGO_TARGET_DIR=/tmp/target "$IMAGE" \
            bash -ec 'PATH=/rust/bin:/opt/python/cp312-cp312/bin:$PATH
              pip install maturin
              python scripts/release.py --only wheel'
      - name: Test the archive and the wheel
        run: |
          python -c 'import shutil, sys; shutil.unpack_archive(sys.argv[1], "unpacked")' "$(find dist -type f ! -name '*.whl')"
          unpacked/*/moodnet* analyze examples/open-road.mp3
          python -m pip install dist/*.whl
          python -m pytest
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.name }}
          path: dist

  draft:
    if: ${{ github.ref_type == 'tag' }}
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
      - env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sums=$(sha256sum moodnet-*)
          echo "$sums" > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --generate-notes moodnet-* SHA256SUMS
