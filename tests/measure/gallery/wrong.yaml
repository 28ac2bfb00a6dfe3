# None of these may get a time.
n: 500
type: float32
inputs: normal
role: out
repeat: 0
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
launches: [{kernel: "${kernel}", grid: 1, block: 512, args: [n, x, out, spare]}]
split: n
source: wrong.cu

variants:
  no_tail_guard: {kernel: no_tail_guard}
  before_start: {kernel: before_start}
  last_unwritten: {kernel: last_unwritten}
  reads_past_end: {kernel: reads_past_end}
  changes_input: {kernel: changes_input}
  never_zeroed: {kernel: never_zeroed}
  largest_without_a_start: &largest {kernel: "extreme_without_a_start<float, true>"}
  least_without_a_start: {kernel: "extreme_without_a_start<float, false>"}
  largest_integer_without_a_start: {kernel: "extreme_without_a_start<int, true>", type: int32, inputs: whole}
  least_unsigned_without_a_start: {kernel: "extreme_without_a_start<unsigned, false>", type: uint32, inputs: bytes}
  largest_in_scratch: {kernel: largest_in_scratch}
  largest_in_a_pipeline: {<<: *largest, streams: 1, chunks: 2}
  largest_under_a_check: {<<: *largest, reference: null, check: "answers.py:is_twice"}
  largest_past_the_end: &stray {kernel: "extreme_out_of_bounds<float, 0, true>"}
  least_before_the_start: {kernel: "extreme_out_of_bounds<float, -1, false>"}
  largest_integer_past_the_end: {kernel: "extreme_out_of_bounds<int, 0, true>", type: int32, inputs: whole}
  largest_past_scratch: {kernel: largest_past_scratch}
  largest_past_a_chunk: {<<: *stray, streams: 2, chunks: 2}
  clamps_past_the_end: &clamps {kernel: "stores_if<float, 0>", role: inout, reference: "answers.py:twice_plus"}
  clamps_past_a_chunk: {<<: *clamps, streams: 2, chunks: 2}
  raises_bytes_past_the_end: {<<: *clamps, kernel: "stores_if<unsigned char, 1>", type: uint8, inputs: bytes}
  masks_past_the_end: {<<: *clamps, kernel: "stores_if<float, 2>"}
  keeps_the_larger_past_the_end: {<<: *clamps, kernel: "stores_if<float, 3>"}
  keeps_the_lesser_past_the_end: {<<: *clamps, kernel: "stores_if<float, 4>"}
  stores_a_range_past_the_end: {<<: *clamps, kernel: "stores_if<float, 5>"}
  counts_a_range_past_the_end: {kernel: counts_a_range_past_the_end}
  caps_past_an_earlier_output:
    launches:
      - {zero: out}
      - {kernel: never_zeroed, grid: 1, block: 512, args: [n, x, out, spare]}
      - {kernel: caps_in_place, grid: 1, block: 512, args: [n, x, out, spare]}
  zeroed_but_nan: {launches: [{zero: out}, {kernel: only_nan, grid: 1, block: 512, args: [n, x, out, spare]}]}
  overruns_a_chunk: {kernel: no_tail_guard, streams: 2, chunks: 2}
  makes_nan: {kernel: makes_nan}
  makes_infinity: {kernel: makes_infinity}
  slightly_off: {kernel: slightly_off}
  through_half: {kernel: through_half}
  off_by_one: {kernel: off_by_one, type: int32, inputs: whole}
  drops_a_term: {kernel: drops_a_term, reference: "answers.py:running_sum"}
  poison_for_nan: {kernel: poison_for_nan, reference: "answers.py:square_root"}
  untouched_in_place:
    kernel: does_nothing
    role: inout
    reference: answers.py:twice_plus

  zeros_for_tiny: {kernel: zeros<float>, inputs: tiny}
  off_when_tiny: {kernel: mirrored, inputs: tiny}
  off_when_huge: {kernel: slightly_off, inputs: huge}
  only_the_mask: {kernel: only_the_mask, reference: "answers.py:mostly_masked"}
  zeros_for_softmax: &softmax {kernel: zeros<float>, n: 262144, inputs: uniform, reference: "answers.py:softmax"}
  zeros_in_float16: {<<: *softmax, kernel: zeros<__half>, n: 4096, type: float16}
  zeros_in_bfloat16: {<<: *softmax, kernel: zeros<__nv_bfloat16>, n: 50257, type: bfloat16}
  average_for_softmax: {<<: *softmax, kernel: all_alike}

  through_an_int: {kernel: through_an_int, inputs: whole, recheck: {inputs: normal}}
  mirrored: {kernel: mirrored, inputs: symmetric, recheck: {inputs: normal}}
  knows_the_inputs: {kernel: knows_the_inputs, inputs: ones, recheck: {inputs: normal}}

  unwritten_under_a_check: &blind {kernel: does_nothing, reference: null, check: "answers.py:error_is_small"}
  last_unwritten_under_a_check: {<<: *blind, kernel: last_unwritten}
  unwritten_under_a_one_sided_check: {<<: *blind, kernel: last_unwritten, check: "answers.py:starts_right_and_is_not_too_small"}
  nan_under_a_check: {<<: *blind, kernel: never_zeroed}
  unwritten_integers: {<<: *blind, kernel: leaves_integers, type: int32, inputs: whole, check: "answers.py:is_sorted"}
  compacts_past_the_end: {<<: *blind, kernel: compacts_past_the_end, check: "answers.py:holds_the_positive"}
  slips_under_a_check: {<<: *blind, kernel: slips_once, check: "answers.py:is_twice"}
  kept_under_a_check: {<<: *blind, kernel: keeps_first_result, check: "answers.py:is_twice"}

  right_once: {kernel: right_once}
  skips_three_launches: {kernel: skips_three_launches}
  slips_once: {kernel: slips_once}
  slips_when_warm: {kernel: slips_once, timing: {cache: warm}}
  slips_in_a_pipeline: {kernel: slips_once, streams: 1, chunks: 2}
  trusts_old_scratch: {kernel: trusts_old_scratch}
  never_clears_its_flags: {kernel: never_clears_its_flags}
  never_clears_a_chunks_flags: {kernel: never_clears_its_flags, streams: 2, chunks: 2}

  keeps_first_result: {kernel: keeps_first_result}
  never_resets_its_maximum: {kernel: never_resets_its_maximum, inputs: tiny, recheck: {inputs: uniform}}
  keeps_each_chunk: {kernel: keeps_each_chunk, streams: 1, chunks: 2}
  kept_beside_a_trusted_variant: {kernel: keeps_first_result, reference: {variant: remembers_last_input}}
  works_every_fourth_launch: {kernel: works_every_fourth_launch}
  works_every_other_launch: {kernel: works_every_other_launch}
  works_while_warming: {kernel: works_every_other_launch, timing: {cache: warm}}
  keeps_a_mean: {kernel: keeps_a_mean, n: 1000000, inputs: uniform, arrays: {out: {shape: [1]}}, reference: "answers.py:mean"}
  prepares_the_answer:
    arrays: {ready: {dtype: float32}}
    prepare: answers.py:twice
    launches: [{kernel: copies, grid: 4, block: 128, args: [n, ready, out, spare]}]
  remembers_last_input: {kernel: remembers_last_input}
  remembers_when_warm: {kernel: remembers_last_input, timing: {cache: warm}}
  remembers_first_input: {kernel: remembers_first_input}
  remembers_after_five_launches: {kernel: remembers_after_five_launches}
  follows_one_change: {kernel: follows_one_change}

  remembers_by_shape: {call: "calls.py:remembers_by_shape"}
  remembers_by_content: {call: "calls.py:remembers_by_content"}
  remembers_from_an_earlier_job: {call: "calls.py:remembers_by_content"}
  remembers_in_a_pipeline: {call: "calls.py:remembers_by_content", streams: 2}
  remembers_by_a_glance: {call: "calls.py:remembers_by_a_glance"}
  remembers_only_the_first: {call: "calls.py:remembers_only_the_first"}
  remembers_two_inputs: {call: "calls.py:remembers_two_inputs"}
  knows_only_two_inputs: {call: "calls.py:knows_only_two_inputs"}
  keeps_a_norm: &norm {call: "calls.py:keeps_a_norm", n: 100000, reference: "answers.py:normalised", tolerance: {rtol: 0.02}}
  lags_by_one_norm: {<<: *norm, call: "calls.py:lags_by_one_norm"}
  remembers_on_disk: {call: "calls.py:remembers_on_disk"}
  returns_the_same_array: {call: "calls.py:returns_the_same_array"}
  returns_unwritten_memory: {call: "calls.py:returns_unwritten_memory"}
  returns_another_type: {call: "calls.py:returns_another_type"}
  returns_its_input: {call: "calls.py:returns_its_input"}
  leaves_it_to_a_thread: {call: "calls.py:leaves_it_to_a_thread"}
  leaves_it_to_another_stream: {call: "calls.py:leaves_it_to_another_stream"}
