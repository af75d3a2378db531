# @package _global_
defaults:
  - vcl
  - _self_

model:
  structure:
    _target_: zslab.models.centres.structure.Chamfer
  beta: null # null takes the best of `betas` on an inner task
  betas: [0.001, 0.0001]
  clustering:
    method: auto # spectral, or kmeans past 10 million queries × clusters
    starts: 10
    components: 128 # null clusters in the full space
  filter: null # 0.5 leaves unrelated queries out of the clusters
