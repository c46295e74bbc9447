name: synthesis
datasets:
- {name: modelnet10, path: ../../../data/ModelNet10, skip_unreadable: false, source: 'ModelNet10 less 72 of its
    4,899 meshes, with vertices snapped to a 1024³ lattice'}
models:
- tasks: [completion, generation]
  model: voxelflex-tuned
  name: voxelflex-tuned
  options: {width: 128, leaf_width: 64, depth: 2, pointwise: 2}
- tasks: [generation]
  model: voxelflex-tuned
  name: tuned-spatial
  options: {width: 32, depth: 1, leaf_width: 32, code: spatial}
- tasks: [completion]
  model: epn
  name: epn
  options: {width: 16}
- tasks: [completion]
  model: input
  name: input
- tasks: [views]
  model: r2n2
  name: r2n2
  options: {width: 32, features: 128}
- tasks: [views]
  model: carving
  name: carving
- tasks: [completion, views]
  model: mean-shape
  name: mean-shape
- tasks: [generation]
  model: 3dgan
  name: 3dgan
  options: {width: 16, kl: 1}
- tasks: [generation]
  model: pca
  name: pca
- tasks: [generation]
  model: copies
  name: copies
resolutions: [32]
code_size: [512]
per_resolution: {}
tasks: [completion, views, generation]
seeds: [0]
train:
  seconds: 75.0
  batch_size: 16
  lr: [0.004]
  weight_decay: 0.01
  optimizer: muon
  precision: bf16
  augment: []
memory: {}
evaluate: test
device: cpu
executor:
  kind: local
  minutes: 240
  sbatch: {}
