_target_: zslab.embed.base.Features
unit: false # scale each row to length 1 first
distinct: false
pca: 500
