# @package _global_
defaults:
  - override /protocol: conventional
  - override /embedder: features

model:
  _target_: zslab.models.bilinear.sae.SAE
  lam: null # λ, the encoder's weight; null tunes it
  direction: to_visual # or to_semantic
  centred: true # measure attributes from the seen classes' mean
  seen_penalty: null # under `generalized`; null tunes it
