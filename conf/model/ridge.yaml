# @package _global_
defaults:
  - override /protocol: conventional
  - override /embedder: features

embedder:
  pca: null

model:
  _target_: zslab.models.centres.ridge.Ridge
  direction: to_visual # or to_semantic
  strength: null # λ; null tunes it
  whiten: null # a shrinkage, such as 0.1, whitens by the seen classes
  seen_penalty: null # under `generalized`; null tunes it
