description: Work-efficient scans of sections, then of their totals, which are added back
block: 256

require: [block >= 32, block & (block - 1) == 0]

derived:
  section: 2 * block
  sections: ceil(n / section)
  groups: ceil(sections / section)

arrays:
  section_sums: {dtype: float32, shape: [sections], role: scratch}
  group_sums: {dtype: float32, shape: [groups], role: scratch}

source: scan/basic.cu
defines: {BLOCK: block}
launches:
  - kernel: scan_sections
    grid: [sections]
    block: [block]
    args: [values, out, section_sums, n]
  - kernel: scan_sections
    when: sections > 1
    grid: [groups]
    block: [block]
    args: [section_sums, section_sums, group_sums, sections]
  - kernel: scan_in_one_block
    when: groups > 1
    grid: [1]
    block: [block]
    args: [group_sums, groups]
  - kernel: add_earlier_sections
    grid: [groups - 1]
    block: [block]
    args: [section_sums, group_sums, sections]
  - kernel: add_earlier_sections
    grid: [sections - 1]
    block: [block]
    args: [out, section_sums, n]
