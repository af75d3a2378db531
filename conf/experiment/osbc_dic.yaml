# @package _global_
# Badirli et al.: both views concatenated. Table 3 has no row for it: tune with sweep=paper_grid.
defaults:
  - override /dataset: insect
  - override /protocol: open_set
  - override /embedder: concatenated
  - override /model: bzsl

model:
  kappa0: 0.1
  kappa1: 10
  m: 25d
  s: 0.5
  shrinkage: 0
