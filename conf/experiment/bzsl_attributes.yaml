# @package _global_
# Badirli et al. 2021: surrogates from the K nearest seen classes, at the released setting for CUB.
defaults:
  - override /dataset: cub
  - override /protocol: generalized
  - override /embedder: features
  - override /model: bzsl

model:
  kappa0: 1
  kappa1: 25
  m: 500d
  s: 10
  neighbours: 3
  shrinkage: 0
