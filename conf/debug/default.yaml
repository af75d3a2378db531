# @package _global_
# One epoch, which stops at the first gradient that is not a number.
trainer:
  max_epochs: 1
  detect_anomaly: true
