# The prior's defaults are LibraryPrior's, in models/bayesian/prior.py. `--cfg job` prints them.
_target_: zslab.training.bzsl.LightningBayesian
kappa0: ${class_default:kappa0}
kappa1: ${class_default:kappa1}
m: ${class_default:m} # a multiple of the vectors' width d, such as 5d, or a plain number
s: ${class_default:s}
shrinkage: ${class_default:shrinkage}
local_prior: false # true is Eq 36: a species borrows from its congeners
precision: auto
neighbours: 3 # K, where surrogates are made from attributes
seen_penalty: null # under `generalized`; null tunes it
