description: The peers of `reduce` that are not built in
workload: reduce
variants:
  torch: {call: "lab_peers.py:torch_sum"}
  cupy: {call: "lab_peers.py:cupy_sum"}
