_target_: zslab.embed.images.Backbone
backbone: microsoft/resnet-101 # a Hugging Face name, or a folder
revision: main
batch_size: 8
pca: 500
