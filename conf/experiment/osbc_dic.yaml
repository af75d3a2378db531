# @package _global_
# Badirli et al.: both views concatenated. Table 3 has no row for it: tune with sweep=paper_grid.
defaults:
  - table3/dna
  - override /dataset: insect
  - override /protocol: open_set
  - override /embedder: concatenated
  - override /model: bzsl
