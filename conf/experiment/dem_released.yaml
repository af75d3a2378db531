# @package _global_
defaults:
  - released/network
  - override /dataset: cub
  - override /model: dem
