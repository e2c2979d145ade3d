lr: 5e-2
centre: false
algo:
  lr: ${lr}
  gamma: 0.99
  hidden: [4]
  activation: tanh
  loss: mse
  target_kl: null
