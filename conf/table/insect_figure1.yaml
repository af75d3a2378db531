title: 'Insects, Figure 1: the data'
source: Badirli et al., "Classifying the unknown", Supplementary Figure 1
data:
  INSECT:
    overrides: [dataset=insect]
    specimens: 32848
figures:
  Specimens per species, and species per genus:
    _target_: zslab.report.insect_figures.Census
    runs:
      data: [model=hybrid]
