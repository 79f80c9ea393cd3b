"""Drawing a round, totals, intervals and decisions. Arrays in, arrays out."""

import numpy as np

# glibc gives freed memory back to the system until it has seen a larger block freed (mallopt(3),
# the dynamic mmap threshold). Each cell of a table would then fault all its arrays in anew.
np.empty(31 << 20, np.uint8)
