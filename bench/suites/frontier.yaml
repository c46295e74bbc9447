# The most reconstruction quality from 120 s of training, at 32³ to 192³.
name: frontier
datasets: [modelnet10]
resolutions: [32, 64, 128, 192]
code_size: 512
per_resolution:
  128: {code_size: 4096, batch_size: 16}
  192: {code_size: 13824, batch_size: 8}
models:
  - voxelflex-tuned
  - {name: tuned-in-half-the-time, model: voxelflex-tuned, resolutions: [128, 192], train: {seconds: 60}}
  - name: plain-recipe
    model: voxelflex
    options: {code: spatial, slope: 0.1, groups: 1, survival: 1, label_smoothing: 0, output_bias: -3}
    train: {optimizer: muon}
  - true-cells
tasks: [reconstruction, memory]
train: {seconds: 120, batch_size: 32, augment: [flip, shift]}
