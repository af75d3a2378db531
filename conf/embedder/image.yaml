_target_: zslab.embed.images.Backbone
backbone: microsoft/resnet-101 # a Hugging Face name, or a folder
revision: main
batch_size: 8
standardise: true # drop constant columns, centre on the training mean, and remove the scale
pca: ${usual_pca:} # the model's: 500 for BZSL, and otherwise none
