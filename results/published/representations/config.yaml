name: representations
datasets:
- {name: modelnet10, path: ../../../data/ModelNet10, skip_unreadable: false, source: 'ModelNet10 less 72 of its
    4,899 meshes, with vertices snapped to a 1024³ lattice'}
models:
- tasks: [classification, memory]
  resolutions: [32, 64, 128, 192, 256]
  model: voxnet
  name: voxnet
- tasks: [classification, memory]
  resolutions: [32, 64, 128]
  model: shapenets
  name: shapenets
- tasks: [classification, memory]
  model: ocnn
  name: ocnn
- tasks: [classification, memory]
  model: sparseconv
  name: sparseconv
- model: minkowski
  name: minkowski
  options: {plain_levels: 1, width: 32}
  train:
    lr: [0.006]
    optimizer: muon
- model: ogn
  name: ogn
  options: {plain_levels: 1}
  train:
    lr: [0.006]
    optimizer: muon
- tasks: [classification, memory]
  model: octnet
  name: octnet
- tasks: [classification, memory]
  model: votr
  name: votr
  options:
    attended: 16
    depth: 1
    dilations: [1, 3]
- tasks: [classification, memory]
  model: mvcnn
  name: mvcnn
  options: {size: 48, width: 16}
- model: occnet
  name: occnet
  train:
    lr: [0.006]
    optimizer: muon
- resolutions: [32]
  model: voxelflex-tuned
  name: voxelflex-tuned
  options: {width: 128, leaf_width: 64, depth: 2, pointwise: 2}
  train:
    lr: [0.004]
- tasks: [reconstruction]
  model: true-cells
  name: true-cells
- tasks: [classification]
  resolutions: [32]
  model: votr
  name: votr-longer
  options:
    attended: 16
    depth: 1
    dilations: [1, 3]
  train: {seconds: 270.0}
- tasks: [classification]
  resolutions: [32]
  model: octnet
  name: octnet-longer
  train: {seconds: 120.0}
- tasks: [classification]
  resolutions: [32]
  model: shapenets
  name: shapenets-longer
  train: {seconds: 150.0}
resolutions: [32]
code_size: [512]
per_resolution: {}
tasks: [reconstruction, classification, memory]
seeds: [0]
train:
  seconds: 60.0
  batch_size: 16
  lr: [0.002]
  weight_decay: 0.01
  precision: bf16
  augment: []
memory:
  resolutions: [32, 64, 128, 256, 512]
  batch_size: 2
evaluate: test
device: cpu
timeout: 300.0
executor:
  kind: local
  minutes: 240
  sbatch: {}
