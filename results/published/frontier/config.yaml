name: frontier
datasets:
- {name: modelnet10, path: ../../../data/ModelNet10, skip_unreadable: false, source: 'ModelNet10 less 72 of its
    4,899 meshes, with vertices snapped to a 1024³ lattice'}
models:
- model: voxelflex-tuned
  name: voxelflex-tuned
  options: {width: 128, leaf_width: 64, depth: 2, pointwise: 2}
- tasks: [reconstruction]
  resolutions: [128, 192]
  model: voxelflex-tuned
  name: tuned-in-15-s
  options: {width: 128, leaf_width: 64, depth: 2, pointwise: 2}
  train: {seconds: 15.0}
- tasks: [reconstruction]
  resolutions: [32]
  model: voxelflex
  name: plain-recipe-32
  options: {code: spatial, slope: 0.1, groups: 1, survival: 1, label_smoothing: 0, output_bias: -3, depth: 1, recompute: false,
    width: 32, patch: 4}
  train:
    batch_size: 16
    lr: [0.012]
    optimizer: muon
- tasks: [reconstruction]
  resolutions: [64]
  model: voxelflex
  name: plain-recipe-64
  options: {code: spatial, slope: 0.1, groups: 1, survival: 1, label_smoothing: 0, output_bias: -3, depth: 1, recompute: false,
    width: 32, patch: 8, stem_depth: 1}
  train:
    batch_size: 8
    lr: [0.012]
    optimizer: muon
    augment: []
- tasks: [reconstruction]
  resolutions: [128]
  model: voxelflex
  name: plain-recipe-128
  options: {code: spatial, slope: 0.1, groups: 1, survival: 1, label_smoothing: 0, output_bias: -3, depth: 1, recompute: false,
    width: 16, patch: 8, stem_depth: 1}
  train:
    batch_size: 4
    lr: [0.012]
    optimizer: muon
    augment: []
- tasks: [reconstruction]
  resolutions: [192]
  model: voxelflex
  name: plain-recipe-192
  options: {code: spatial, slope: 0.1, groups: 1, survival: 1, label_smoothing: 0, output_bias: -3, depth: 1, recompute: false,
    width: 16, patch: 8, stem_depth: 1}
  train:
    batch_size: 2
    lr: [0.012]
    optimizer: muon
    augment: []
- {model: true-cells, name: true-cells}
resolutions: [32, 64, 128, 192]
code_size: [512]
per_resolution:
  '128':
    code_size: [4096]
    batch_size: 8
  '192':
    code_size: [13824]
    batch_size: 4
tasks: [reconstruction, memory]
seeds: [0]
train:
  seconds: 120.0
  batch_size: 32
  lr: [0.0033]
  weight_decay: 0.01
  precision: bf16
  augment: [flip, shift]
memory: {batch_size: 4}
evaluate: test
device: cpu
executor:
  kind: local
  minutes: 240
  sbatch: {}
