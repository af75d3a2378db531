title: 'VSC, Figure 2: DEM against VCL'
source: Wan et al., "Transductive Zero-Shot Learning with Visual Structure Constraint", Supplementary
  Figure 2
data:
  AwA2:
    overrides: [dataset=awa2]
    specimens: 37322
overrides: [protocol=conventional]
figures:
  Convergence; a step of DEM is 100 images, and one of VCL all the centres:
    _target_: zslab.report.vsc_figures.Curves
    runs:
      DEM: [model=dem, model.steps=400]
      VCL: [model=vcl, model.steps=400]
    curves: {loss: loss, unseen accuracy (%): diagnostic/unseen_accuracy}
