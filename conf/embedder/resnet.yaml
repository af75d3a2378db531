# The papers' backbone.
defaults:
  - image
  - _self_

backbone: microsoft/resnet-101
