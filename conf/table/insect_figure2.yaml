title: 'Insects, Figure 2: five genera in each view'
source: Badirli et al., "Classifying the unknown", Supplementary Figure 2
data:
  INSECT:
    overrides: [dataset=insect]
    specimens: 32848
figures:
  t-SNE of the training rows, with each species' 2σ contour:
    _target_: zslab.report.insect_figures.GeneraMap
    genera: [Agriotes, Eudonia, Micropsectra, Nysson, Osmia]
    runs:
      DNA: [experiment=osbc_dna]
      Images: [experiment=osbc_img]
