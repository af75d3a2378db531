# @package _global_
# Wan et al.'s released network and schedule. It suits only non-negative features.
embedder:
  standardise: false

model:
  centred: false
  noise: 0
  hidden: 2048
  rectified: true
  learning_rate: 0.0001
  weight_decay: 0.0005
  decay_from: 4000
  steps: 6000
