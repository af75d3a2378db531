# @package _global_
defaults:
  - override /embedder: features

dataset:
  _target_: zslab.data.sources.features.FeatureFile
  path: ???
  second_view: null # another features file of the same rows
  genus_word: null # the word of a class's name that is its genus: 0 the first, -1 the last
  unseen_classes: null # a file with a class name on each line; null draws them
  validation_classes: null # likewise, among the seen classes
  attributes: null # a file of each class's attributes or sentences, or `names`
  text_encoder: null # of sentences or names; null is sentence-transformers/all-MiniLM-L6-v2
