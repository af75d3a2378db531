# @package _global_
# Badirli et al.: a classifier for each view, their scores summed, at Table 3's setting.
defaults:
  - override /dataset: insect
  - override /protocol: open_set
  - override /embedder: side_by_side
  - override /model: bzsl_late_fusion

model:
  kappa0: 0.1
  kappa1: 10
  m: 5d
  s: 0.5
  shrinkage: 0
