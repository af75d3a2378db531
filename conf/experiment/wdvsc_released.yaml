# @package _global_
defaults:
  - released/network
  - override /dataset: cub
  - override /model: wdvsc

model:
  beta: 0.001
  clustering: { method: kmeans, starts: 50, components: null }
  structure: { epsilon: 0.01 }
