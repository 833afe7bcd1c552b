# `enginebench site`, `mkdocs build` and `mkdocs serve` all render site/pages/ to Markdown, add the manual in docs/
# to the navigation, and build with this file. Use the mkdocs that `make install` puts in .venv/bin.
# Set repo_url, or let GitHub Actions supply it, to get links to recipes, run files and disputes.
site_name: enginebench
site_description: Which inference engine should serve this model, on these GPUs, for my traffic, and at what cost?
strict: true
use_directory_urls: false # Pages also open from disk.
site_dir: _site # MkDocs empties this folder. Its default, site/, holds the templates.
plugins: []
hooks: [src/enginebench/commands/mkdocs_hook.py]

theme:
  name: material
  font: false # Nothing is loaded from another host.
  logo: assets/logo.svg
  favicon: assets/logo.svg
  features: [navigation.tabs, navigation.tabs.sticky, navigation.sections, content.code.copy]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      primary: custom
      accent: custom
      toggle: {icon: material/weather-night, name: Switch to dark}
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      primary: custom
      accent: custom
      toggle: {icon: material/weather-sunny, name: Switch to light}

extra_css: [assets/site.css]
extra_javascript: [assets/site.js]

markdown_extensions:
  - admonition
  - attr_list
  - tables
  - toc: {permalink: true}
  - pymdownx.superfences

nav:
  - Home: index.md
  - Compare: compare/index.md
  - Explore: explore.md
  - Choose: choose.md
  - History: history.md
  - FP4: fp4.md
  - Claims: claims.md
  - Recipes: recipes/index.md
  - Data: data/index.md

# One page for each comparison and recipe would make every page's navigation long.
not_in_nav: |
  /compare/*
  /public/*
  /recipes/*
  /search.md
