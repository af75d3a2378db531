# @package _global_
# One batch of training and one of validation.
trainer:
  fast_dev_run: true
