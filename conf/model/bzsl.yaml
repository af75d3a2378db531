_target_: zslab.models.bayesian.model.Bayesian
kappa0: 0.1
kappa1: 1
m: 5d # a multiple of the vectors' width d, or a plain number
s: 1
shrinkage: 1
local_prior: false # true is Eq 36: a species borrows from its congeners
precision: auto
neighbours: 3 # K, where surrogates are made from attributes
seen_penalty: null # under `generalized`; null tunes it
