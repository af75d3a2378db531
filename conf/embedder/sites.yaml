_target_: zslab.embed.barcodes.sites.Sites
distinct: true
pca: 500
