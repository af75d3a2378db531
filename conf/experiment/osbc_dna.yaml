# @package _global_
# Badirli et al.: DNA alone, at Table 3's setting.
defaults:
  - table3/dna
  - override /dataset: insect
  - override /protocol: open_set
  - override /embedder: paper_dna
  - override /model: bzsl
