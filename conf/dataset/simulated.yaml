_target_: zslab.data.sources.simulator.Simulated
seed: 0
genera: 40
species: 160
specimens: 16 # per species, on average
length: 400 # of a barcode
features: 128
attributes: 40 # how many; or a file of each class's attributes or sentences, or `names`
text_encoder: null # of sentences or names; null is sentence-transformers/all-MiniLM-L6-v2
