# All of these must be ok.
n: 500
type: float32
inputs: normal
role: out
arrays:
  x:
    dtype: ${type}
    shape: [n]
    fill:
      by: inputs
      whole: {integers: [-9, 9]}
      symmetric: answers.py:symmetric
      tiny: {uniform: [1e-9, 2e-9]}
      huge: {uniform: [-1e30, 1e30]}
      small: {uniform: [-0.05, 0.05]}
      bytes: {integers: [0, 255]}
      else: ${inputs}
  out: {dtype: "${type}", shape: [n], role: "${role}"}
  spare: {dtype: float32, shape: [n], role: scratch}
reference: answers.py:twice
launches: [{kernel: "${kernel}", grid: 4, block: 128, args: [n, x, out, spare]}]
split: n
source: right.cu

variants:
  plain: {kernel: twice<float>}
  tiny: {kernel: twice<float>, inputs: tiny}
  huge: {kernel: twice<float>, inputs: huge}
  float16: {kernel: twice<__half>, type: float16}
  bfloat16: {kernel: twice<__nv_bfloat16>, type: bfloat16}
  softmax: &softmax {kernel: softmax<float>, n: 262144, inputs: uniform, reference: "answers.py:softmax"}
  softmax_in_float16: {<<: *softmax, kernel: softmax<__half>, n: 4096, type: float16}
  softmax_in_bfloat16: {<<: *softmax, kernel: softmax<__nv_bfloat16>, n: 50257, type: bfloat16}
  long_sums: {kernel: row_sums, n: 64, arrays: {x: {shape: [n, 4096]}}, reference: "answers.py:row_sums"}
  atomic_sum:
    arrays: {out: {shape: [1]}}
    reference: answers.py:total
    tolerance: {rtol: 1e-5, atol: 1e-3}
    launches: [{zero: out}, {kernel: atomic_sum, grid: 4, block: 128, args: [n, x, out, spare]}]
  one_minus_cosine: {kernel: one_minus_cosine, inputs: small, reference: "answers.py:one_minus_cosine"}
  noise_for_zeros: {kernel: first_else_noise, reference: "answers.py:first_else_noise"}

  nan_in_the_answer: {kernel: square_root, reference: "answers.py:square_root"}
  nan_under_a_check: {kernel: square_root, reference: null, check: "answers.py:is_square_root"}
  infinity_in_the_answer: {kernel: masked, reference: "answers.py:masked"}
  nearly_all_zeros: {kernel: above_three, reference: "answers.py:above_three"}
  all_zeros: {kernel: twice<float>, inputs: zeros, tolerance: {atol: 1e-3}}
  ignores_the_inputs: {kernel: counts_up, reference: "answers.py:counting"}
  in_place: {kernel: in_place, role: inout, reference: "answers.py:twice_plus"}
  partly_written: {kernel: first_half_only, reference: null, check: "answers.py:first_half_is_close"}
  bytes_like_poison: {kernel: copy_bytes, n: 5000, type: uint8, inputs: bytes, reference: null, check: "answers.py:none_is_larger"}
  in_any_order:
    reference: null
    check: answers.py:holds_the_positive
    launches: [{zero: spare}, {kernel: compacts, grid: 4, block: 128, args: [n, x, out, spare]}]

  counts_launches: {kernel: counts_launches}
  builds_a_table: {kernel: builds_a_table}
  from_constants: {kernel: from_constants, constants: {fixed: x}}
  prepared_to_other_shapes:
    arrays: {pairs: {dtype: float32}}
    prepare: answers.py:pairs_of
    reference: answers.py:positive
    launches: [{zero: out}, {kernel: from_pairs, grid: 4, block: 128, args: [n, pairs, out, spare]}]
  beside_a_trusted_variant: {kernel: counts_launches, reference: {variant: plain}}
  in_a_pipeline: {kernel: twice<float>, streams: 2, chunks: 3}
  constants_in_a_pipeline: {kernel: from_constants, constants: {fixed: x}, streams: 1}
  with_a_warm_cache: {kernel: counts_launches, timing: {cache: warm}}

  time_follows_data: {kernel: time_follows_data}
  fast_on_its_own_inputs: {kernel: skips_zeros, inputs: zeros, recheck: {inputs: normal}}
  stalls_once_on_new_inputs: {kernel: stalls_once_on_new_inputs}

  sets_up_for_long: {call: "calls.py:sets_up_for_long"}
  plans_for_its_arguments: {call: "calls.py:plans_for_its_arguments"}
  normalises: {call: "calls.py:normalises", n: 100000, reference: "answers.py:normalised"}
  rounds_to_a_fixed_step: {call: "calls.py:rounds_to_a_fixed_step", tolerance: {atol: 0.008}}
  checked_for_its_spread: {call: "calls.py:reuses_its_output", reference: null, check: "answers.py:is_twice_and_wide"}
  reuses_its_output: {call: "calls.py:reuses_its_output"}
  waits_as_the_data_says: {call: "calls.py:waits_as_the_data_says"}
  joins_another_stream: {call: "calls.py:joins_another_stream"}
