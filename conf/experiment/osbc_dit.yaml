# @package _global_
# Badirli et al.: images mapped into DNA space (transductive), at Table 3's setting.
defaults:
  - table3/dna
  - override /dataset: insect
  - override /protocol: open_set
  - override /embedder: transferred
  - override /model: bzsl
