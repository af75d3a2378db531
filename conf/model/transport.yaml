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
  balance: null # 1 forces classes to be of equal size; 0 leaves them free; null adapts
  temperature: null # of the assignment; null follows the seen classes' spread
  prior_images: null # how many images a predicted centre is worth; null is 25
  step: null # from the predicted centres (0) to the refined (1); null takes a safe one
  seen_penalty: null # under `generalized`; null tunes it
