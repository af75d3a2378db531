title: 'VSC, Figure 4: matching over training'
source: Wan et al., "Transductive Zero-Shot Learning with Visual Structure Constraint", Supplementary
  Figure 4
note: The count is of a one-to-one matching between the predicted and the real centres. Training
  matches to clusters instead, and Figure 5 shows a mistake in that matching, so its count differs.
  This run has a fixed number of steps, where Figure 5's chooses that on validation.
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
    curves:
      right matches to the real centres: diagnostic/right_matches
      mean distance: diagnostic/centre_distance
