# @package _global_
defaults:
  - override /protocol: conventional
  - override /embedder: features

model:
  _target_: zslab.training.ranking.SJE
  learning_rate: null # null tunes it
  dropout: 0 # the share of attributes that a training row ignores; the paper has 0
  epochs: 20
  batch_size: 128
  centred: true # measure attributes from the seen classes' mean
  seen_penalty: null # under `generalized`; null tunes it
