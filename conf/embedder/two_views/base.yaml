# Choose another for either view like this: embedder@embedder.first=sites
defaults:
  - /embedder@first: paper_dna
  - /embedder@second: paper_image
  - _self_

first: { distinct: false, pca: null }
second: { distinct: false, pca: null }
pca: 500
