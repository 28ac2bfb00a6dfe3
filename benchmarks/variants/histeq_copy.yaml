description: Copies the image of `histeq` once, which no equalisation can beat
height: 4096
width: 4096

arrays:
  image: {dtype: uint8, shape: [height, width, 3], fill: {integers: [0, 255]}}
  out: {dtype: uint8, shape: [height, width, 3], role: out}

bytes: 6 * height * width
call: lab_peers.py:torch_copy
