description: Every term from a reduced angle, by the sine unit and a polynomial side by side
tile: 256
strip: 4 # outputs of a thread
period: 3 # one term in this many takes the polynomial; 0 for none

require:
  - min(tile, strip) >= 1 and period >= 0

source: sinsum/tuned.cu
defines: {TILE: tile, STRIP: strip, PERIOD: period, TERMS: terms}
launches:
  - kernel: sinsum_tuned
    grid: [ceil(n / (tile * strip))]
    block: [tile]
    args: [a, b, out, n]
