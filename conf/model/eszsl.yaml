# @package _global_
defaults:
  - override /protocol: conventional
  - override /embedder: features

model:
  _target_: zslab.models.bilinear.eszsl.ESZSL
  gamma: null # γ, added to XᵀX; null tunes it
  lam: null # λ, added to AᵀA; null tunes it
  centred: true # measure attributes from the seen classes' mean
  seen_penalty: null # under `generalized`; null tunes it
