# The model behind `zslab identify`. It embeds for itself, so `embedder=` does not apply.
_target_: zslab.models.hybrid.model.Hybrid
novel_share: 0.4 # of the queries
# These five are those of the BZSL inside it.
kappa0: ${class_default:kappa0}
kappa1: ${class_default:kappa1}
m: ${class_default:m} # a multiple of the vectors' width d, such as 5d, or a plain number
s: ${class_default:s}
shrinkage: ${class_default:shrinkage}
