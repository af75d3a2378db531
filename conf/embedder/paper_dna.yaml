# The dataset's ready DNA embeddings (or its second view) if it has them, and otherwise the CNN.
defaults:
  - cnn
  - _self_

ready: [dna, second]
