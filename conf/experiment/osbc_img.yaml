# @package _global_
# Badirli et al.: images alone, at Table 3's setting.
defaults:
  - override /dataset: insect
  - override /protocol: open_set
  - override /embedder: paper_image
  - override /model: bzsl

model:
  kappa0: 0.1
  kappa1: 10
  m: 5d
  s: 1
  shrinkage: 0
