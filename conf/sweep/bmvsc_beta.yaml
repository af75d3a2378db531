# @package _global_
defaults:
  - override /model: bmvsc

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model.beta: 0.00001,0.00003,0.0001,0.0003,0.001
