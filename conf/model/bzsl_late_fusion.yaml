defaults:
  - bzsl
  - _self_

_target_: zslab.models.bayesian.model.LateFusion
