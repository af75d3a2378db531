# @package _global_
# Badirli et al., section 3.2.1: 32 trainings.
defaults:
  - override /embedder: cnn

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      embedder.learning_rate: 0.1,0.05,0.01,0.001
      embedder.batch_size: 32,64
      embedder.epochs: 5,10
      embedder.optimizer: adam,sgd
