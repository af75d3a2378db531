title: 'The field''s baselines: the proposed split'
source: Xian et al. 2018, "Zero-Shot Learning - A Comprehensive Evaluation of the Good, the Bad and
  the Ugly", as quoted by the repository mvp18/Popular-ZSL-Algorithms
note: Unlike the paper's, these models take principal components and centred attributes. CADA-VAE
  is later than the paper.
data:
  CUB:
    overrides: [dataset=cub]
    specimens: 11788
  AwA1:
    overrides: [dataset=awa1]
    specimens: 30475
  AwA2:
    overrides: [dataset=awa2]
    specimens: 37322
  SUN:
    overrides: [dataset=sun]
    specimens: 14340
overrides: [protocol=conventional]
measures: {accuracy: test/unseen}
rows:
  ESZSL:
    overrides: [model=eszsl]
    published:
      CUB: {accuracy: 53.9}
      AwA1: {accuracy: 58.2}
      AwA2: {accuracy: 58.6}
      SUN: {accuracy: 54.5}
  SAE:
    overrides: [model=sae]
    published:
      CUB: {accuracy: 33.3}
      AwA1: {accuracy: 53.0}
      AwA2: {accuracy: 54.1}
      SUN: {accuracy: 40.3}
  DeViSE:
    overrides: [model=devise]
    published:
      CUB: {accuracy: 52.0}
      AwA1: {accuracy: 54.2}
      AwA2: {accuracy: 59.7}
      SUN: {accuracy: 56.5}
  SJE:
    overrides: [model=sje]
    published:
      CUB: {accuracy: 53.9}
      AwA1: {accuracy: 65.6}
      AwA2: {accuracy: 61.9}
      SUN: {accuracy: 53.7}
  ALE:
    overrides: [model=ale]
    published:
      CUB: {accuracy: 54.9}
      AwA1: {accuracy: 59.9}
      AwA2: {accuracy: 62.5}
      SUN: {accuracy: 58.1}
  CADA-VAE:
    overrides: [model=cada_vae]
