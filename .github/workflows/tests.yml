name: tests
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
jobs:
  tox:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, windows-latest]
        python: ["3.10", "3.11", "3.12", "3.13"]
        environment: [py]
        include:
          - {os: ubuntu-latest, python: "3.11", environment: lint}
          - {os: ubuntu-latest, python: "3.13", environment: py313-notorch}
          - {os: ubuntu-latest, python: "3.10", environment: py310-oldest}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - run: python -m pip install tox
      - run: tox run -e ${{ matrix.environment }}
      - if: failure()
        uses: actions/upload-artifact@v6
        with:
          name: runs-${{ matrix.os }}-${{ matrix.python }}-${{ matrix.environment }}
          path: runs
          if-no-files-found: ignore
