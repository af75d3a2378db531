# @package _global_
# Badirli et al., Supplementary Table 2: 48 points.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model.kappa0: 0.1,1
      model.kappa1: 1,10
      model.m: 2d,5d,25d,100d
      model.s: 0.5,1,5
