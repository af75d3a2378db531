# @package _global_
defaults:
  - override /model: wdvsc

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model.beta: 0.001,0.003,0.01,0.03,0.1,0.3
