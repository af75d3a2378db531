# @package _global_
defaults:
  - override /protocol: conventional
  - override /embedder: features

model:
  _target_: zslab.training.cada_vae.CadaVae
  hidden: 1536
  latent: 128
  beta: 0.25 # the weight of the KL divergence
  gamma: 2.4 # of the cross-reconstruction
  delta: 2.0 # of the Wasserstein term
  learning_rate: 0.0003
  epochs: 10
  batch_size: 128
  centred: true # measure attributes from the seen classes' mean
  seen_penalty: null # under `generalized`; null tunes it
