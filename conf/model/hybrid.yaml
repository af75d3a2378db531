# The model behind `zslab identify`. It embeds for itself, so `embedder=` does not apply.
_target_: zslab.models.hybrid.model.Hybrid
novel_share: 0.4 # of the queries
kappa0: 0.1 # these five are those of the BZSL inside it
kappa1: 1
m: 5d
s: 1
shrinkage: 1
