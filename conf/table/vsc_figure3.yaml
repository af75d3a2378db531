title: 'VSC, Figure 3: matching matrices'
source: Wan et al., "Transductive Zero-Shot Learning with Visual Structure Constraint", Supplementary
  Figure 3
data:
  AwA2:
    overrides: [dataset=awa2]
    specimens: 37322
overrides: [protocol=conventional]
figures:
  Which clusters each predicted centre is matched to:
    _target_: zslab.report.vsc_figures.MatchingMatrices
    runs:
      CDVSc: [model=cdvsc]
      BMVSc: [model=bmvsc]
