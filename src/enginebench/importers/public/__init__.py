"""The public sources of `analysis/sources/`: where each is pinned, and a reader for each layout of files."""
