# @package _global_
defaults:
  - override /model: cdvsc

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model.beta: 0.0001,0.0002,0.0005,0.001,0.002
