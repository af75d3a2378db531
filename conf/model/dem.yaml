# @package _global_
defaults:
  - vcl
  - _self_

model:
  image_batch: 100
