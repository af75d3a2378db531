_target_: zslab.embed.barcodes.kmer.Kmer
k: 5
distinct: true
pca: 500
