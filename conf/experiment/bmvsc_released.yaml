# @package _global_
defaults:
  - released/network
  - override /dataset: cub
  - override /model: bmvsc

model:
  beta: 0.00005
  clustering: { method: kmeans, starts: 50, components: null }
