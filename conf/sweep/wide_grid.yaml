# @package _global_
# 240 points. On barcodes the best κ1 often lies far below the paper's grid.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model.kappa0: 0.01,0.1,1
      model.kappa1: 0.01,0.1,1,10,25
      model.m: 2d,5d,25d,100d
      model.s: 0.1,0.5,1,5
