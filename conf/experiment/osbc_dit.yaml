# @package _global_
# Badirli et al.: images mapped into DNA space (transductive), at Table 3's setting.
defaults:
  - override /dataset: insect
  - override /protocol: open_set
  - override /embedder: transferred
  - override /model: bzsl

model:
  kappa0: 0.1
  kappa1: 10
  m: 25d
  s: 0.5
  shrinkage: 0
