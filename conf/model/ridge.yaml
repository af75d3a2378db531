# @package _global_
defaults:
  - override /protocol: conventional
  - override /embedder: features

model:
  _target_: zslab.models.centres.ridge.Ridge
  direction: to_visual # or to_semantic
  strength: null # λ; null tunes it
  whiten: null # a shrinkage, such as 0.1, whitens by the seen classes
  centred: true # measure features and attributes from the seen classes' mean
  seen_penalty: null # under `generalized`; null tunes it
