# @package _global_
defaults:
  - transport
  - _self_

model:
  rounds: 0
