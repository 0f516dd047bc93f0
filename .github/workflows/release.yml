# A tag such as v0.3.0 makes a draft release, with archives, wheels and their checksums.
name: Release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read
defaults:
  run:
    shell: bash
jobs:
  build:
    strategy:
      matrix:
        include:
          # The oldest runners, so that the programs run on older systems too.
          - { os: ubuntu-22.04, parts: all }
          - { os: ubuntu-22.04-arm, parts: all }
          - { os: macos-latest, parts: client }
          - { os: windows-latest, parts: client }
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: rustup update stable
      - run: ./dev package "$PARTS"
        env:
          PARTS: ${{ matrix.parts }}
      - name: Check that the wheel runs, and has the tag's version
        run: |
          python -m pip install --no-index target/package/*.whl
          test "$(holdpoint --version)" = "holdpoint ${GITHUB_REF_NAME#v}"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.os }}
          path: |
            target/package/*.tar.gz
            target/package/*.whl
          if-no-files-found: error
  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
      - run: sha256sum -- *.tar.gz *.whl >SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes -- *
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
