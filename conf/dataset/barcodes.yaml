# @package _global_
defaults:
  - override /protocol: open_set
  - override /embedder: auto

dataset:
  _target_: zslab.data.sources.barcodes.Barcodes
  path: ???
  taxonomy: null # QIIME 2's second file
  marker: null # of several; null keeps the commonest
  features: null # an .npz or .npy with a second view of the specimens
  unseen_classes: null # a file with a species on each line; null draws them
  validation_classes: null # likewise, among the seen species
  attributes: null # a file of each class's attributes or sentences, or `names`
  text_encoder: null # of sentences or names; null is sentence-transformers/all-MiniLM-L6-v2
