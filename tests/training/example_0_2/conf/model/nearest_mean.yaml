_target_: my_lab.NearestMean
margin: 2
