# @package _global_
defaults:
  - override /embedder: image

dataset:
  _target_: zslab.data.sources.images.Images
  path: ??? # a folder of class folders, or a table with the columns image and class
  attributes: null # a file of each class's attributes or sentences, or `names`
  text_encoder: null # of sentences or names; null is sentence-transformers/all-MiniLM-L6-v2
  unseen_classes: null # a file with a class name on each line; null draws them
  validation_classes: null # likewise, among the seen classes
