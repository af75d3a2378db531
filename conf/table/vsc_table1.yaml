title: 'VSC, Table 1: the proposed split'
source: Wan et al., "Transductive Zero-Shot Learning with Visual Structure Constraint", Supplementary
  Table 1
note: Rows use {training}, not the released recipe. The last two are not in the paper, and both
  whiten the features.
data:
  AwA2:
    overrides: [dataset=awa2]
    specimens: 37322
  CUB:
    overrides: [dataset=cub]
    specimens: 11788
  SUN:
    overrides: [dataset=sun]
    specimens: 14340
overrides: [protocol=conventional]
measures: {accuracy: test/unseen}
rows:
  K-means vote (uses true labels):
    overrides: [model=wdvsc]
    measures: {accuracy: test/cluster_vote_uses_true_labels}
    published:
      AwA2: {accuracy: 75.0}
      CUB: {accuracy: 67.4}
      SUN: {accuracy: 57.6}
  VCL:
    overrides: [model=vcl]
    published:
      AwA2: {accuracy: 61.5}
      CUB: {accuracy: 59.6}
      SUN: {accuracy: 59.4}
  CDVSc:
    overrides: [model=cdvsc]
    published:
      AwA2: {accuracy: 78.2}
      CUB: {accuracy: 71.7}
      SUN: {accuracy: 61.2}
  BMVSc:
    overrides: [model=bmvsc]
    published:
      AwA2: {accuracy: 81.7}
      CUB: {accuracy: 71.0}
      SUN: {accuracy: 62.2}
  WDVSc:
    overrides: [model=wdvsc]
    published:
      AwA2: {accuracy: 87.3}
      CUB: {accuracy: 73.4}
      SUN: {accuracy: 63.4}
  WDVSc, whitened:
    overrides: [model=wdvsc, model.whiten=0.1]
  Transport:
    overrides: [model=transport]
