import numpy as np


def reference(field, radius):
    rows, columns = field.shape
    padded = np.pad(field.astype(np.float64), radius)
    offsets = range(2 * radius + 1)
    total = sum(padded[y : y + rows, x : x + columns] for y in offsets for x in offsets)
    return total / len(offsets) ** 2
