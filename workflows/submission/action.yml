name: Submission
description: Check the results that a pull request adds, without checking it out.

runs:
  using: composite
  steps:
    - shell: bash
      env:
        GITHUB_TOKEN: ${{ github.token }}
      run: .venv/bin/enginebench step submission
