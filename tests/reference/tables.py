"""Made-up tables, texts and pictures whose classes are known."""

import numpy as np
import pandas as pd
from PIL import Image

TOPICS = [
    ["refund", "invoice", "payment", "charge", "receipt", "price"],
    ["parcel", "delivery", "courier", "address", "tracking", "late"],
    ["password", "login", "account", "locked", "reset", "email"],
]
FILLER = ["please", "the", "my", "help", "with", "today", "again", "thanks", "about", "why"]
COLOURS = {"red": (200, 30, 30), "green": (30, 200, 30), "blue": (30, 30, 200)}


def sentences(y, rng, topics=TOPICS, filler=FILLER, space=" "):
    words = ([*rng.choice(topics[k], 3), *rng.choice(filler, 4)] for k in y)
    return [space.join(rng.permutation(some)) for some in words]


def mixed_table(n, seed=0):
    """A column of each kind but pictures, most of which say something about three classes."""
    rng, y = np.random.default_rng(seed), np.arange(n) % 3
    days = pd.Timestamp("2023-01-01") + pd.to_timedelta(rng.integers(400, size=n) + 150 * y, "D")
    table = {
        "customer_id": [f"C{i:05}" for i in range(n)],
        "age": np.where(rng.random(n) < 0.15, np.nan, (40 + 8 * y + rng.normal(0, 6, n)).round(1)),
        "member": np.where(rng.random(n) < 0.2 + 0.3 * y, "yes", "no"),
        "city": np.array(["New York", "São Paulo", "Oslo"])[(y + (rng.random(n) < 0.3)) % 3],
        "joined": days.strftime("%Y-%m-%d"),
        "note": sentences(y, rng),
        "vector": (rng.normal(size=(n, 3)) + np.eye(3)[y]).round(3).tolist(),
    }
    return pd.DataFrame(table), y


def picture_folder(folder, per_class=12, misplaced=()):
    """A subfolder for each colour. The ``misplaced`` numbers hold a picture of the next colour."""
    rng, colours = np.random.default_rng(0), list(COLOURS.values())
    for k, name in enumerate(COLOURS):
        (folder / name).mkdir(parents=True)
        for i in range(k * per_class, (k + 1) * per_class):
            colour = colours[(k + (i in misplaced)) % 3] + rng.integers(-25, 25, 3)
            Image.new("RGB", (40, 32), tuple(colour)).save(folder / name / f"{i}.png")
    return folder
