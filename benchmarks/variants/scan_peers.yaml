description: The peers of `scan` that are not built in
workload: scan
variants:
  torch: {call: "lab_peers.py:torch_cumsum"}
  cupy: {call: "lab_peers.py:cupy_cumsum"}
