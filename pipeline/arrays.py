"""Names for the NumPy arrays that pass between stages."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Codes = NDArray[np.intp]
Keys = NDArray[np.uint64]
