name: nightly
on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:
permissions:
  contents: read
jobs:
  nightly:
    strategy:
      fail-fast: false
      matrix:
        part:
          - tests
          - audit
          - preempt
          - downloads
          - audit_repeats
          - preempt_repeats
          - script_repeats
          - sweep
          - matrix
          - real_bugs
          - explore
    runs-on: ubuntu-latest
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: python -m pip install tox
      - run: tox run -e nightly -- ${{ matrix.part }}
      - if: always()
        uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.part }}
          path: reports/nightly
