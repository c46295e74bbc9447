name: frontier-512
datasets:
- {name: modelnet10, path: ../../../data/ModelNet10, limit: 3, skip_unreadable: false, source: 'ModelNet10 less
    72 of its 4,899 meshes, with vertices snapped to a 1024³ lattice; at most 3 per class and split'}
models:
- {model: voxelflex-tuned, name: voxelflex-tuned}
resolutions: [256, 512]
code_size: [32768]
per_resolution:
  '256': {batch_size: 16}
  '512': {batch_size: 8}
tasks: [reconstruction, memory]
seeds: [0]
train:
  steps: 8
  batch_size: 32
  lr: [0.002]
  weight_decay: 0.01
  precision: bf16
  augment: []
memory: {limit_gib: 8.0}
evaluate: test
device: cpu
executor:
  kind: local
  minutes: 240
  sbatch: {}
