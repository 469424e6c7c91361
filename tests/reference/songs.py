"""A table with a tenth of its labels wrong, and names that a page or spreadsheet might run."""

import numpy as np
import pandas as pd

NAMES = np.array(["-ve", "<img src=x onerror=window.hacked=1>", "jazz"], object)
TRUE = np.arange(240) % 3
WRONG = np.arange(240) % 10 == 0
X = np.random.default_rng(0).normal(size=(240, 3)) + 8 * np.eye(3)[TRUE]
SONGS = pd.DataFrame(X, columns=["a", "b", "c"]).assign(
    clip=[f"@u{i}" for i in range(240)], genre=NAMES[np.where(WRONG, (TRUE + 1) % 3, TRUE)]
)
ENDS = np.random.default_rng(1).integers(240, size=(800, 2))
SAME = TRUE[ENDS[:, 0]] == TRUE[ENDS[:, 1]]
PAIRS = pd.DataFrame(SONGS["clip"].to_numpy()[ENDS], columns=["one", "other"]).assign(
    match=(SAME ^ (np.arange(800) % 10 == 0)).astype(int)
)
