_target_: zslab.models.baselines.Consensus
cutoff: null # a Jukes-Cantor distance; null tunes it
