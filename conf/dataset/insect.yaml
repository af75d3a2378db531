# @package _global_
defaults:
  - override /protocol: open_set
  - override /embedder: sites

dataset:
  _target_: zslab.data.sources.insect.Insect
  path: null # a folder with data.mat and splits.mat; null is the user's cache folder
  url: https://media.githubusercontent.com/media/sbadirli/Zero-shot-Insect-Discovery/af692491298ebb7c5da3186541bb19d7a7d1116d/data/INSECTS
  data_sha256: bd53b375f65685c66f78ea97e1b186278f99bcba55ee3d7f8735823f42361ac7
  splits_sha256: 8efcb1d1d39d6cc6db1f23b8d36496f7473e2efc70350da68e848580ed571d1e
  attributes: null # a file of each class's attributes or sentences, or `names`
  text_encoder: null # of sentences or names; null is sentence-transformers/all-MiniLM-L6-v2
