_target_: zslab.embed.base.Features
standardise: true # drop constant columns, centre on the training mean, and remove the scale
unit: false # then scale each row to length 1
distinct: false
pca: ${usual_pca:} # the model's: 500 for BZSL, and otherwise none
