title: 'VSC, Figure 1: the top images of each class'
source: Wan et al., "Transductive Zero-Shot Learning with Visual Structure Constraint", Supplementary
  Figure 1
data:
  AwA2:
    overrides: [dataset=awa2]
    specimens: 37322
  CUB:
    overrides: [dataset=cub]
    specimens: 11788
overrides: [protocol=conventional]
figures:
  The six surest queries of six classes under BMVSc, with mistakes framed and named:
    _target_: zslab.report.vsc_figures.TopImages
    runs:
      BMVSc: [model=bmvsc, export_scores=true]
