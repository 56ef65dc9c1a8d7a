"""Names for the kinds of value that pass between the folders."""

from collections.abc import Hashable
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

Array: TypeAlias = np.ndarray
Table: TypeAlias = pd.DataFrame | np.ndarray  # checked: two dimensions, and no name twice
TableLike: TypeAlias = pd.DataFrame | pd.Series | ArrayLike  # X, y, weights or groups, as a user passes them
Rows: TypeAlias = np.ndarray | slice  # positions
ColumnName: TypeAlias = Hashable
Seed: TypeAlias = int | np.random.RandomState | None
