name: wheels

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  wheel:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-14, windows-2022]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: PyO3/maturin-action@v1
        with:
          args: --release --locked --out dist
          manylinux: "2014"
      - name: Try the wheel as a new user would
        shell: bash
        run: python scripts/try_install.py dist/*.whl
      - name: Run the tests
        shell: bash
        # The peers do not all build everywhere.
        env:
          PYTHONUTF8: "1"
        run: |
          pip install "$(echo dist/*.whl)[cluster,hub]" pytest pytest-xdist hypothesis pyarrow pandas polars zstandard safetensors xxhash selenium nbclient ipykernel sentencepiece
          pytest --numprocesses auto --ignore tests/peers -k "not transformers.md and not fasttext.md"
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ matrix.runner }}
          path: dist

  source:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: PyO3/maturin-action@v1
        with:
          command: sdist
          args: --out dist
      - uses: actions/upload-artifact@v4
        with:
          name: source
          path: dist
