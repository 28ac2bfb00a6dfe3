description: A kernel for each layer, and the variant of convlayer that `conv` names
conv: tuned

tolerance:
  by: conv
  half: {rtol: 4e-3, atol: 0.2}
  tensor: {rtol: 2e-3, atol: 0.05}
  cudnn_tf32: {rtol: 2e-3, atol: 0.05}
  else: {rtol: 1e-5, atol: 2e-4}

arrays:
  convolved1: {dtype: float32, shape: [batch, 4, 80, 80], role: scratch}
  pooled1: {dtype: float32, shape: [batch, 4, 40, 40], role: scratch}
  convolved2: {dtype: float32, shape: [batch, 16, 34, 34], role: scratch}
  pooled2: {dtype: float32, shape: [batch, 16, 9, 9], role: scratch}
  hidden: {dtype: float32, shape: [batch, 32], role: scratch}

source: lenet/network.cu
launches:
  - name: conv1
    use: convlayer/${conv}
    arrays: {image: images, weights: conv1_weights, out: convolved1}
    with: {batch: batch, layer: 1}
  - name: pool1
    kernel: relu_pool<4, 80, 2>
    grid: [ceil(batch * 4 * 40 * 40 / 256)]
    block: [256]
    args: [convolved1, conv1_biases, pooled1, batch]
  - name: conv2
    use: convlayer/${conv}
    arrays: {image: pooled1, weights: conv2_weights, out: convolved2}
    with: {batch: batch, layer: 2}
  - name: pool2
    kernel: relu_pool<16, 34, 4>
    grid: [ceil(batch * 16 * 9 * 9 / 256)]
    block: [256]
    args: [convolved2, conv2_biases, pooled2, batch]
  - name: dense1
    kernel: dense<1296, 32, true>
    grid: [ceil(batch / 32)]
    block: [32, 8]
    args: [pooled2, dense1_weights, dense1_biases, hidden, batch]
  - name: dense2
    kernel: dense<32, 10, false>
    grid: [ceil(batch / 32)]
    block: [32, 8]
    args: [hidden, dense2_weights, dense2_biases, scores, batch]
  - name: argmax
    kernel: argmax<10>
    grid: [ceil(batch / 128)]
    block: [128]
    args: [scores, predictions, batch]
