def reference(values):
    return values.sum()
