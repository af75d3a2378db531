# Describe each class by its mean DNA embedding, in place of attributes.
defaults:
  - /embedder@_here_: paper_dna
  - _self_

pca: 500
