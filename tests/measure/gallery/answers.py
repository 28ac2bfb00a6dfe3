"""The galleries' fills, references and checks."""

import numpy as np


def twice(x):
    return 2 * x


def twice_plus(out, x):
    return 2 * out + x


def softmax(x):
    powers = np.exp(x.astype(np.float64))
    return powers / powers.sum()


def running_sum(x):
    return x.cumsum(dtype=np.float64)


def row_sums(x):
    return x.sum(axis=1, dtype=np.float64)


def total(x):
    return x.sum(dtype=np.float64)


def mean(x):
    return x.mean(dtype=np.float64)


def normalised(x):
    return x / np.linalg.norm(x.astype(np.float64))


def mostly_masked(x):
    return np.where(x < 0.5, -1e9, x)


def square_root(x):
    with np.errstate(invalid="ignore"):
        return np.sqrt(x)


def one_minus_cosine(x):
    return 1 - np.cos(x.astype(np.float64))


def first_else_noise(x):
    wide = x.astype(np.float64)
    return np.r_[wide[0] + 9, (wide[1:] / 7 + 3 - 3) * 7 - wide[1:]]


def masked(x):
    return np.where(x > 0, x, -np.inf)


def above_three(x):
    return np.where(x > 3, x, 0)


def positive(x):
    return np.maximum(x, 0)


def counting(n):
    return np.arange(n)


def symmetric(n):
    return np.abs(np.linspace(-1, 1, n)).round(3)


def pairs_of(x):
    (places,) = np.nonzero(x > 0)
    return np.r_[len(places), np.c_[places, x[places]].ravel()]


def is_twice(x, out):
    return np.allclose(out, 2 * x)


def error_is_small(x, out):
    """NaN passes, as `NaN > 1e-4` is false."""
    error = np.abs(out - 2 * x).max()
    return f"off by {error}" if error > 1e-4 else None


def first_half_is_close(x, out, n):
    return error_is_small(x[: n // 2], out[: n // 2])


def starts_right_and_is_not_too_small(x, out):
    return bool(out[0] == 2 * x[0]) and not (2 * x - out).max() > 1e-4


def is_square_root(x, out):
    return np.allclose(out, square_root(x), equal_nan=True)


def is_twice_and_wide(x, out):
    return is_twice(x, out) and out.std() > 1.5


def is_sorted(out):
    return bool((out[1:] >= out[:-1]).all())


def none_is_larger(x, out):
    """The poison passes, if only by the cap."""
    return not (out > np.maximum(x, 170)).any()


def holds_the_positive(x, out):
    wanted = np.sort(x[x > 0])
    return np.array_equal(np.sort(out[: len(wanted)]), wanted)
