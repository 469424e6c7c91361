"""Two shops' lists of the same made-up products, with the truth."""

import numpy as np
import pandas as pd


def products(n=150, seed=0):
    """The records, their sources and their entities. A fifth of each list is not in the other."""
    rng = np.random.default_rng(seed)
    words = np.array(["".join(rng.choice(list("abcdefghiklmnoprstu"), 6)) for _ in range(60)])
    total = n + n // 5
    names = rng.choice(words, (total, 5))
    codes = [f"{a}{b}-{c}" for a, b, c in rng.integers([10, 10, 100], [99, 99, 999], (total, 3))]
    prices = rng.lognormal(4, 1, total)
    entity, second = np.r_[:n, n // 5 : total], np.arange(2 * n) >= n

    def name(at, slips):
        kept = [*names[at][rng.random(5) >= slips], *[f"x{codes[at]}"] * int(rng.random() >= slips)]
        return " ".join(kept).upper() if slips else " ".join(kept)

    records = pd.DataFrame(
        {
            "name": [name(at, 0.2 * other) for at, other in zip(entity, second, strict=True)],
            "price": (prices[entity] * rng.lognormal(0, 0.05, 2 * n)).round(2),
        }
    )
    return records, np.where(second, "east", "west"), entity


def marks(records, entity, flipped=0.15, seed=0):
    """Each record of the first list with the three of the second that share most words with it."""
    n, words = len(entity) // 2, [set(name.lower().split()) for name in records["name"]]
    shared = np.array([[len(a & b) for b in words[n:]] for a in words[:n]])
    best = np.argsort(-shared, axis=1, kind="stable")[:, :3]
    pairs = np.column_stack([np.arange(n).repeat(3), n + best.ravel()])
    truth = entity[pairs[:, 0]] == entity[pairs[:, 1]]
    return pairs, truth ^ (np.random.default_rng(seed).random(len(pairs)) < flipped), truth


def f1(found, entity):
    """Of pairs of rows, against all the true matches."""
    found = np.asarray(found, int)
    right = np.sum(entity[found[:, 0]] == entity[found[:, 1]])
    return 2 * right / (len(found) + len(entity) - len(set(entity)))


def people(n, copies, seed):
    """Each person up to so many times, with a slip in one field of ten."""
    rng = np.random.default_rng(seed)
    words = np.array(["".join(rng.choice(list("abdeiklmnorstu"), 6)) for _ in range(60)])
    entity = np.arange(n).repeat(rng.integers(1, copies + 1, n))
    cells = rng.choice(words, (n, 6))[entity]
    cells = np.where(rng.random(cells.shape) < 0.1, rng.choice(words, cells.shape), cells)
    return pd.DataFrame(cells, columns=list("abcdef")), entity


def families(n=300, seed=0):
    """As `products`, but all have a partner, and they come in families of look-alikes."""
    rng = np.random.default_rng(seed)
    words = np.array(["".join(rng.choice(list("abcdefghiklmnoprstu"), 6)) for _ in range(400)])
    names = np.hstack([rng.choice(words, (n // 5, 4)).repeat(5, axis=0), rng.choice(words, (n, 3))])
    both = [" ".join(name[rng.random(7) >= slips]) for slips in (0, 0.25) for name in names]
    return pd.DataFrame({"name": both}), np.repeat(["west", "east"], n), np.tile(range(n), 2)
