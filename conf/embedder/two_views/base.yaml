# Choose another for either view like this: embedder@embedder.first=sites
defaults:
  - /embedder@first: paper_dna
  - /embedder@second: paper_image
  - _self_

first: { standardise: false, distinct: false, pca: null }
second: { standardise: false, distinct: false, pca: null }
pca: ${usual_pca:} # the model's: 500 for BZSL, and otherwise none
