# @package _global_
# Optuna, over BZSL's prior and shrinkage. search.trials sets how long.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model.kappa0: tag(log,interval(0.001,10))
      model.kappa1: tag(log,interval(0.01,100))
      model.m: tag(log,interval(2d,500d))
      model.s: tag(log,interval(0.1,20))
      model.shrinkage: tag(log,interval(0.01,10))
