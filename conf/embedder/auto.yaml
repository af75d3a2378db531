# Aligned sites where the library's reads lie on one window, and otherwise 5-mers.
_target_: zslab.embed.barcodes.automatic.SitesOrKmer
distinct: true
pca: ${usual_pca:} # the model's: 500 for BZSL, and otherwise none
