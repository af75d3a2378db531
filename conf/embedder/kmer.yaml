_target_: zslab.embed.barcodes.kmer.Kmer
k: 5
distinct: true
pca: ${usual_pca:} # the model's: 500 for BZSL, and otherwise none
