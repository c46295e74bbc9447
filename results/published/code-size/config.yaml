name: code-size
datasets:
- {name: modelnet10, path: ../../../data/ModelNet10, skip_unreadable: false, source: 'ModelNet10 less 72 of its
    4,899 meshes, with vertices snapped to a 1024³ lattice'}
models:
- model: voxelflex
  name: voxelflex
  options: {width: 32, depth: 1, patch: 4, recompute: false}
- model: voxelflex-tuned
  name: voxelflex-tuned
  options: {width: 128, leaf_width: 64, depth: 2, pointwise: 2}
- model: 3dgan-ae
  name: 3dgan-ae
  options: {width: 16}
- {model: pca, name: pca}
resolutions: [32]
code_size: [32, 512, 2048]
per_resolution: {}
tasks: [reconstruction]
seeds: [0]
train:
  steps: 220
  batch_size: 16
  lr: [0.002]
  weight_decay: 0.01
  precision: bf16
  augment: []
memory: {}
evaluate: test
device: cpu
executor:
  kind: local
  minutes: 240
  sbatch: {}
