# @package _global_
# Badirli et al., Supplementary Table 3: the setting for DNA.
model:
  kappa0: 0.1
  kappa1: 10
  m: 25d
  s: 0.5
  shrinkage: 0
