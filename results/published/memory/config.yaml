name: memory
datasets:
- {name: modelnet10, path: ../../../data/ModelNet10, skip_unreadable: false, source: 'ModelNet10 less 72 of its
    4,899 meshes, with vertices snapped to a 1024³ lattice'}
models:
- resolutions: [32, 64, 128, 192, 256]
  model: voxelflex
  name: voxelflex
- {model: voxelflex-tuned, name: voxelflex-tuned}
- resolutions: [32, 64, 128, 192]
  model: 3dgan-ae
  name: 3dgan-ae
- resolutions: [32, 64, 128]
  model: 3dgan
  name: 3dgan
- resolutions: [32, 64, 128]
  model: voxelflex-mask
  name: voxelflex-mask
- resolutions: [32, 64, 128, 192]
  model: pointnet
  name: pointnet
- model: pointnet
  name: pointnet-2048
  options: {points: 2048}
- resolutions: [32, 64, 128, 192]
  model: pointnet-ae
  name: pointnet-ae
- resolutions: [32, 64, 128, 192, 256]
  model: pointnet-ae
  name: pointnet-ae-2048
  options: {points: 2048, outputs: 2048}
- resolutions: [32, 64, 128, 192]
  model: dgcnn
  name: dgcnn
- resolutions: [32, 64]
  model: dgcnn
  name: dgcnn-textbook
  options: {edges: textbook}
- resolutions: [32, 64, 128, 192, 256]
  model: dgcnn
  name: dgcnn-2048
  options: {points: 2048}
- resolutions: [32, 64, 128, 192]
  model: dgcnn-ae
  name: dgcnn-ae
resolutions: [32]
code_size: [512]
per_resolution: {}
tasks: [memory]
seeds: [0]
train:
  epochs: 20
  batch_size: 16
  lr: [0.002]
  weight_decay: 0.01
  precision: bf16
  augment: []
memory:
  resolutions: [32, 64, 128, 192, 256, 512]
  batch_size: 2
evaluate: test
device: cpu
timeout: 600.0
executor:
  kind: local
  minutes: 240
  sbatch: {}
