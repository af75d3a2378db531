# @package _global_
defaults:
  - vcl
  - _self_

model:
  structure:
    _target_: zslab.models.centres.structure.Wasserstein
    epsilon: 0.1
    iterations: 1000
  beta: null # null takes the best of `betas` on an inner task
  betas: [0.04, 0.004]
  clustering:
    method: kmeans # or spectral
    starts: 10
    components: 128 # null clusters in the full space
  filter: null # 0.5 leaves unrelated queries out of the clusters
