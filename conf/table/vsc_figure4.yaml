title: 'VSC, Figure 4: matching over training'
source: Wan et al., "Transductive Zero-Shot Learning with Visual Structure Constraint", Supplementary
  Figure 4
data:
  SUN:
    overrides: [dataset=sun]
    specimens: 14340
overrides: [protocol=conventional]
figures:
  Right matches, and the distance from predicted to real centres:
    _target_: zslab.report.vsc_figures.Curves
    runs:
      BMVSc: [model=bmvsc, model.steps=400]
    curves: {right matches: diagnostic/right_matches, mean distance: diagnostic/centre_distance}
