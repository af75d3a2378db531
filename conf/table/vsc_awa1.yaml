title: 'VSC: AwA1'
source: Wan et al., "Transductive Zero-Shot Learning with Visual Structure Constraint", main paper,
  whose figures are not at hand
note: Rows use {training}, not the released recipe. The last two are not in the paper, and both
  whiten the features.
data:
  AwA1:
    overrides: [dataset=awa1]
    specimens: 30475
overrides: [protocol=conventional]
measures: {accuracy: test/unseen}
rows:
  K-means vote (uses true labels):
    overrides: [model=wdvsc]
    measures: {accuracy: test/cluster_vote_uses_true_labels}
  VCL:
    overrides: [model=vcl]
  CDVSc:
    overrides: [model=cdvsc]
  BMVSc:
    overrides: [model=bmvsc]
  WDVSc:
    overrides: [model=wdvsc]
  WDVSc, whitened:
    overrides: [model=wdvsc, model.whiten=0.1]
  Transport:
    overrides: [model=transport]
