# Making shapes: completion, reconstruction from views, and generation.
name: synthesis
datasets: [modelnet10]
resolutions: [32]
code_size: 512
models:
  - {model: voxelflex-tuned, tasks: [completion, generation]}
  - {name: tuned-spatial, model: voxelflex-tuned, options: {code: spatial}, tasks: [generation]}
  - {model: epn, tasks: [completion]}
  - {model: input, tasks: [completion]}
  - {model: r2n2, tasks: [views]}
  - {model: carving, tasks: [views]}
  - {model: mean-shape, tasks: [completion, views]}
  - {model: 3dgan, tasks: [generation]}
  - {model: pointnet-ae, tasks: [generation]}
  - {model: pca, tasks: [generation]}
  - {model: copies, tasks: [generation]}
tasks: [completion, views, generation]
train: {seconds: 120, batch_size: 16}
