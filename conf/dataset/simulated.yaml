_target_: zslab.data.sources.simulator.Simulated
seed: 0
genera: 40
species: 160
specimens: 16 # per species, on average
length: 400 # of a barcode
features: 128
attributes: 40
