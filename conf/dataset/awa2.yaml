# @package _global_
defaults:
  - override /protocol: conventional
  - override /embedder: features

dataset:
  _target_: zslab.data.sources.xlsa17.Xlsa17
  title: awa2
  subfolder: AWA2
  split: proposed # or standard
  path: null # an xlsa17 folder; null is the user's cache folder
  images: null # the dataset's own image folder, for figures
  url: https://datasets.d2.mpi-inf.mpg.de/xian
  attributes: null # a file of each class's attributes or sentences, or `names`
  text_encoder: null # of sentences or names; null is sentence-transformers/all-MiniLM-L6-v2
