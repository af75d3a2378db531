title: 'VSC: the generalized setting'
source: Wan et al., "Transductive Zero-Shot Learning with Visual Structure Constraint", main paper,
  whose figures are not at hand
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
overrides: [protocol=generalized]
measures: {seen: test/seen, unseen: test/unseen, H: test/harmonic}
rows:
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
