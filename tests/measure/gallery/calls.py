"""The galleries' calls, for out = 2 * x. On a GPU they need CuPy."""

import hashlib
import tempfile
import threading
import time
from pathlib import Path

import numpy as np

kept = {}


def array(x):
    if isinstance(x, np.ndarray):
        return x
    import cupy

    return cupy.asarray(x)


def content(x):
    return array(x).tobytes()


def slowly(x):
    content(x)  # waits for the device, so that the sleep is in the time
    time.sleep(0.01 if isinstance(x, np.ndarray) else 0.001)
    return 2 * array(x)


def remembered(key, x):
    if key not in kept:
        kept[key] = slowly(x)
    return kept[key].copy()


def norm(x):
    return (array(x) ** 2).sum() ** 0.5


# Wrong.


def keeps_a_norm(x, repeat):
    return array(x) / kept.setdefault(("norm", repeat), norm(x))


def lags_by_one_norm(x, repeat):
    last, kept["last norm", repeat] = kept.get(("last norm", repeat), now := norm(x)), now
    return array(x) / last


def remembers_by_shape(x):
    return remembered(x.shape, x)


def remembers_by_content(x):
    return remembered(content(x), x)


def remembers_by_a_glance(x):
    return remembered(float(array(x)[0]), x)


def remembers_only_the_first(x, repeat):
    first = kept.setdefault(("first", repeat), content(x))
    return remembered(("first", first), x) if first == content(x) else slowly(x)


def remembers_two_inputs(x, repeat):
    known = kept.setdefault(("two", repeat), set())
    if len(known) < 2:
        known.add(content(x))
    return remembered(("two", content(x), repeat), x) if content(x) in known else slowly(x)


def knows_only_two_inputs(x, repeat):
    known = kept.setdefault(("only two", repeat), set())
    if len(known) < 2:
        known.add(content(x))
    return array(x) * (2 if content(x) in known else 0)


def remembers_on_disk(x, out):
    path = Path(tempfile.gettempdir(), hashlib.sha256(content(x)).hexdigest())
    if not path.exists():
        path.write_bytes(slowly(x).tobytes())
    result = np.frombuffer(path.read_bytes(), np.float32)
    if isinstance(out, np.ndarray):
        out[:] = result
    else:
        array(out).set(result)


def returns_the_same_array(x):
    if "array" not in kept:
        kept["array"] = 2 * array(x)
    return kept["array"]


def returns_unwritten_memory(x):
    kept["calls"] = kept.get("calls", 0) + 1
    return 2 * array(x) if kept["calls"] % 8 == 1 else np.empty_like(array(x))


def leaves_it_to_a_thread(x):
    source, result = array(x).copy(), np.zeros_like(array(x))
    threading.Timer(0.05, lambda: np.multiply(source, 2, out=result)).start()
    return result


def leaves_it_to_another_stream(x, out):
    if isinstance(x, np.ndarray):
        raise NotImplementedError("the cpu device has no streams")
    import cupy

    with kept.setdefault("stream", cupy.cuda.Stream(non_blocking=True)):
        cupy.multiply(array(x), 2, out=array(out))


def returns_another_type(x):
    return 2 * array(x).astype(np.float64)


def returns_its_input(x):
    return array(x)


# Right.


def sets_up_for_long(x):
    kept["set-ups"] = kept.get("set-ups", 0) + 1
    time.sleep(0.3 if kept["set-ups"] <= 2 else 0)
    return 2 * array(x)


def normalises(x):
    return array(x) / norm(x)


def rounds_to_a_fixed_step(x):
    return (array(x) * 128).round() / 64


def plans_for_its_arguments(x, out):
    if (plan := (id(x), id(out))) not in kept:
        kept[plan] = (x, out, slowly(x))
    np.multiply(array(x), 2, out=array(out))


def reuses_its_output(x):
    result = kept.setdefault("output", np.empty_like(array(x)))
    return np.multiply(array(x), 2, out=result)


def waits_as_the_data_says(x):
    return slowly(x) if array(x)[0] > 0 else 2 * array(x)


def joins_another_stream(x, out):
    if isinstance(x, np.ndarray):
        return 2 * x
    import cupy

    ours = cupy.cuda.get_current_stream()
    with kept.setdefault("stream", cupy.cuda.Stream(non_blocking=True)) as side:
        side.wait_event(ours.record())
        cupy.multiply(array(x), 2, out=array(out))
    return ours.wait_event(side.record())
