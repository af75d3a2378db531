# @package _global_
defaults:
  - override /embedder: resnet

dataset:
  _target_: zslab.data.sources.images.Images
  path: ??? # a folder of class folders, or a table with the columns image and class
  attributes: null # a table with a row per class, or an .npz with classes and attributes
  unseen_classes: null # a file with a class name on each line; null draws them
  validation_classes: null # likewise, among the seen classes
