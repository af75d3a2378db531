_target_: zslab.embed.barcodes.sites.Sites
distinct: true
pca: ${usual_pca:} # the model's: 500 for BZSL, and otherwise none
