# @package _global_
defaults:
  - override /protocol: conventional
  - override /embedder: features

model:
  _target_: zslab.training.centres.CentreModel
  whiten: null # a shrinkage, such as 0.1, whitens by the seen classes
  centred: true # measure features and attributes from the seen classes' mean
  noise: 0.8 # added to the unit attribute vectors in training
  hidden: 256
  rectified: false # true ends in a LeakyReLU, as released
  learning_rate: 0.002
  weight_decay: 0.0001
  decay_from: null # the step from which the rate is a tenth
  steps: null # null takes the best on an inner task
  most_steps: 2000
  patience: 100
  seen_penalty: null # under `generalized`; null tunes it
