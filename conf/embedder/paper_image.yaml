# The dataset's ready image features if it has them, and otherwise the ResNet.
defaults:
  - resnet
  - _self_

ready: [features]
standardise: false
