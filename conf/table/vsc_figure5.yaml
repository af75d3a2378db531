title: 'VSC, Figure 5: a wrong match'
source: Wan et al., "Transductive Zero-Shot Learning with Visual Structure Constraint", Supplementary
  Figure 5
data:
  CUB:
    overrides: [dataset=cub]
    specimens: 11788
overrides: [protocol=conventional]
figures:
  The unseen classes, and a wrong match of BMVSc:
    _target_: zslab.report.vsc_figures.WrongMatch
    runs:
      BMVSc: [model=bmvsc]
