# Describe each class by the mean of its aligned sites, in place of attributes.
defaults:
  - /embedder@_here_: sites
  - _self_

pca: 500
