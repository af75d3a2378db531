# @package _global_
# The same three batches again and again, on which a working model's loss falls to about zero.
trainer:
  max_epochs: 20
  overfit_batches: 3
