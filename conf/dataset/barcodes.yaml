# @package _global_
defaults:
  - override /protocol: open_set
  - override /embedder: sites

dataset:
  _target_: zslab.data.barcodes.Barcodes
  path: ???
