_target_: zslab.training.cnn.Cnn
learning_rate: 0.001 # halved every two epochs
batch_size: 32
epochs: 5
optimizer: adam # or sgd
most_per_species: 50
contrastive: 0 # the weight of the contrastive loss; try 1
most_missing: 0.6 # of the sites of a damaged copy
distinct: false
pca: ${usual_pca:} # the model's: 500 for BZSL, and otherwise none
