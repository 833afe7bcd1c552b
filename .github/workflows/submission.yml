# Checks the results that a pull request adds. It runs the default branch's code, and reads the pull request as data.
name: Submission

on:
  # No filter on paths: GitHub applies one to the first files of a large change only.
  pull_request:

permissions: {}

concurrency:
  group: submission-${{ github.ref }}
  cancel-in-progress: true

jobs:
  check:
    name: Check submitted results
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: ${{ github.event.repository.default_branch }}
          fetch-depth: 0
          persist-credentials: false
      - uses: ./workflows/install
      - uses: ./workflows/submission
