# @package _global_
defaults:
  - released/network
  - override /dataset: cub
  - override /model: cdvsc

model:
  beta: 0.0005
  clustering: { method: kmeans, starts: 50, components: null }
