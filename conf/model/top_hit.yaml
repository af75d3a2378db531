_target_: zslab.models.baselines.TopHit
cutoff: null # the share of sites that may differ within a species; null tunes it
