_target_: zslab.embed.base.Features
distinct: false
pca: 500
