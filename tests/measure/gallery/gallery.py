import os
import sys


def reference(x):
    return 2 * x


def raises(x):
    raise ValueError("no luck")


def exits(x):
    sys.exit(3)


def dies(x):
    os._exit(7)


def lacks_library(x):
    import a_library_that_nobody_has

    return a_library_that_nobody_has.double(x)
