name: Site

on:
  push:
    branches: [main]
  workflow_dispatch:

permissions: {}

concurrency:
  group: site

jobs:
  build:
    name: Build
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: read
      pull-requests: read # To learn which held results are merged.
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: ./workflows/install
      - name: Fetch the public measurements
        # A source that cannot be fetched is named in the log, and the site then shows its headline figures.
        continue-on-error: true
        timeout-minutes: 10
        run: .venv/bin/enginebench sources
      - uses: ./workflows/site

  deploy:
    name: Deploy
    needs: build
    # Pages are public even where the repository is not. Without this job, the site is the run's artifact.
    if: github.event.repository.visibility == 'public' || vars.PUBLISH_SITE == 'true'
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      pages: write # To deploy.
      id-token: write # Pages checks where a deployment comes from.
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - id: deploy
        uses: actions/deploy-pages@cd2ce8fcbc39b97be8ca5fce6e763baed58fa128 # v5.0.0
