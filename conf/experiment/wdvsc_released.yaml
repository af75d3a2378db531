# @package _global_
defaults:
  - released/network
  - override /dataset: cub
  - override /model: wdvsc

model:
  beta: 0.001
  clustering: { starts: 50, components: null }
  structure: { epsilon: 0.01 }
