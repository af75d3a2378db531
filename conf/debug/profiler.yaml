# @package _global_
# One epoch, with the time of each hook in the job's folder, under lightning/.
trainer:
  max_epochs: 1
  profiler:
    _target_: pytorch_lightning.profilers.SimpleProfiler
    filename: profile
