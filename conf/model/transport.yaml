# @package _global_
defaults:
  - override /protocol: conventional
  - override /embedder: features

embedder:
  unit: true
  pca: 1000

model:
  _target_: zslab.models.centres.transport.Transport
  whiten: 0.1 # the shrinkage; null does not whiten
  ridge: null # null chooses by leaving out each seen class
  rounds: 20 # 0 is the inductive form
  balance: 0.3 # 1 forces classes to be of equal size; 0 leaves them free
  temperature: null # of the assignment; null tunes it
  prior_images: null # how many images a predicted centre is worth; null tunes it
  seen_penalty: null # under `generalized`; null tunes it
