# @package _global_
defaults:
  - override /protocol: conventional
  - override /embedder: features

model:
  _target_: my_lab.CompatibilityModel
  learning_rate: 0.01
  epochs: 10
  batch_size: 128
  seen_penalty: null # under `generalized`; null tunes it
