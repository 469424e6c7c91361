"""Write the small files that the manual's commands use.

    python examples/make_files.py FOLDER

The wines, the digits and the patients are real, from scikit-learn. Everything else is made up here,
and so are all the mistakes.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image
from sklearn.datasets import load_diabetes, load_digits, load_wine
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import cross_val_predict
from sklearn.preprocessing import normalize
from sklearn.tree import DecisionTreeClassifier

from noisymetric.noise import flip_labels

PROBLEMS = {
    "billing": "I was charged twice|the invoice shows a wrong amount|my refund has not come|"
    "the price on my bill went up|my card payment was declined|I need a copy of the invoice",
    "delivery": "my parcel has not arrived|the box came damaged|tracking shows no movement|"
    "the courier left it at another address|can the parcel come a day later|half the order came",
    "login": "I cannot sign in|the password reset link has expired|my account is locked|"
    "the sign-in code never comes|it logs me out all the time|I forgot my password",
}
KEYWORDS = {
    "billing": ["invoice", "refund", "card"],
    "delivery": ["parcel", "box", "come"],
    "login": ["password", "sign", "time"],
}
OPENINGS = ["Hello,", "Hi, since Monday", "Good morning:", "Once again", "Urgent:", "Sorry, but"]
ENDINGS = ["Please help.", "What can I do?", "Thanks.", "This is the second time.", "Call me back."]
CHATTER = (
    "weather football recipe holiday piano garden movie winter coffee joke river puzzle tennis "
    "museum forest poem bicycle island concert picnic jazz volcano quiz zebra yoga waffle"
)
BRANDS = ["Acme", "Bolt", "Corvo", "Delta", "Ember", "Fjord"]
GOODS = ["steel kettle", "cordless drill", "desk lamp", "travel mug", "hair dryer", "wall clock"]


def write_wines(folder, rng):
    """A table with a tenth of its labels wrong, new rows, and the votes of five annotators."""
    wine = load_wine(as_frame=True)
    true, grapes = wine.target.to_numpy(), np.array(["Barolo", "Grignolino", "Barbera"])
    table = wine.data.rename(columns={"od280/od315_of_diluted_wines": "od_ratio"})
    table.insert(0, "bottle", [f"b{row:03}" for row in table.index])
    given = grapes[flip_labels(true, 0.1, random_state=rng)]
    table.assign(grape=given).to_excel(folder / "wines.xlsx", index=False)
    table.to_csv(folder / "unlabelled.csv", index=False)
    models = {"linear": RidgeClassifier(), "tree": DecisionTreeClassifier(random_state=0)}
    predicted = {name: cross_val_predict(m, wine.data, given) for name, m in models.items()}
    table.assign(grape=given, **predicted).to_csv(folder / "two-models.csv", index=False)
    skills = {"w1": 0.85, "w2": 0.7, "w3": 0.6, "w4": 0.5, "w5": 0.0}
    votes = [
        (bottle, who, grapes[k if rng.random() < skills[who] else rng.integers(3)])
        for bottle, k in zip(table["bottle"], true, strict=True)
        for who in rng.choice([*skills], 3, replace=False)
    ]
    pd.DataFrame(votes, columns=["bottle", "annotator", "label"]).to_csv(
        folder / "votes.csv", index=False
    )
    return dict(zip(table["bottle"], grapes[true], strict=True)) | dict(enumerate(grapes[true]))


def tickets_about(topics, rng):
    return [
        f"{rng.choice(OPENINGS)} {' and '.join(rng.choice(PROBLEMS[t].split('|'), 2, False))}. "
        + rng.choice(ENDINGS)
        for t in topics
    ]


def write_tickets(folder, rng):
    true = np.arange(240) % 3
    topics = np.array([*PROBLEMS])
    texts = tickets_about(topics[true], rng)
    given = topics[flip_labels(true, 0.1, random_state=rng)]
    table = pd.DataFrame({"ticket": [f"t{row}" for row in range(240)], "text": texts})
    table.assign(topic=given).to_csv(folder / "tickets.csv", index=False)
    for topic, words in KEYWORDS.items():
        for word in words:
            table[f"rule_{word}"] = np.where(table["text"].str.contains(word), topic, "-1")
    table.to_csv(folder / "rules.csv", index=False)
    # In the next week, billing and delivery have traded names, and there is a new topic.
    given = [*topics[[1, 0, 2]][true[:90]], *["praise"] * 3]
    texts = [*tickets_about(topics[true[:90]], rng), "Great shop!", "Well done.", "I love it."]
    pd.DataFrame({"text": texts, "topic": given}).to_csv(folder / "week.csv", index=False)


def write_requests(folder, rng):
    """With two names for delivery, requests of no topic, and test rows that copy training rows."""
    true = np.array([*PROBLEMS])[np.arange(600) % 3]
    numbers = rng.integers(10**5, size=(600, 3))
    texts = [
        f"{text} Order {a}, customer {b}, ticket {c}."
        for text, (a, b, c) in zip(tickets_about(true, rng), numbers, strict=True)
    ]
    given = flip_labels(true, 0.08, random_state=rng).astype(object)
    given[(given == "delivery") & (rng.random(600) < 0.4)] = "shipping"
    for row in range(0, 600, 20):
        texts[row], given[row] = " ".join(rng.choice(CHATTER.split(), 8, False)), rng.choice(given)
    texts[591:], given[591:] = [text.lower() for text in texts[1:10]], given[1:10]
    columns = {"id": [f"r{row}" for row in range(600)], "text": texts}
    table = pd.DataFrame(columns).assign(meta=[{"topic": topic} for topic in given])
    table["split"] = np.where(table.index < 450, "train", "test")
    table.to_json(folder / "requests.jsonl", orient="records", lines=True)


def write_digits(folder, rng):
    """A folder of pictures; and vectors, with clicks on what a plain search shows."""
    X, y = load_digits(return_X_y=True)
    rows = np.flatnonzero(y < 3)[:120]
    for row, label in zip(rows, flip_labels(y[rows], 0.1, random_state=rng), strict=True):
        picture = Image.fromarray((255 - 15 * X[row]).astype(np.uint8).reshape(8, 8))
        path = folder / "digits" / ["zero", "one", "two"][label] / f"{row}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        picture.resize((96, 96), Image.Resampling.BICUBIC).save(path)
    order = rng.permutation(len(X))
    X, y = X[order].astype(np.float32), y[order]
    np.save(folder / "vectors.npy", X[:900])
    np.save(folder / "queries.npy", X[900:920])
    shown = np.argsort(-X[600:900] @ normalize(X[:600]).T)[:, :40:2]
    clicked = (y[shown] == y[600:900, None]) ^ (rng.random(shown.shape) < 0.05)
    columns = {"query": np.arange(600, 900).repeat(20), "item": shown, "clicked": 1 * clicked}
    pd.DataFrame({name: v.ravel() for name, v in columns.items()}).to_csv(
        folder / "clicks.csv", index=False
    )


def write_products(folder, rng):
    """Two shops list 120 products each, 100 of them the same. A tenth of the marks are wrong."""
    brands, goods = rng.choice(BRANDS, 140), rng.choice(GOODS, 140)
    codes, prices = rng.choice(900, 140, replace=False) + 100, rng.integers(9, 90, 140)
    west = [
        (f"w{k}", f"{brands[k]} {goods[k]} {goods[k][0].upper()}-{codes[k]}", prices[k], "west")
        for k in range(120)
    ]
    east = [
        (f"e{k}", f"{goods[k][0]}{codes[k]} {goods[k].split()[1]} by {brands[k]}".upper())
        for k in range(20, 140)
    ]
    others = np.round(prices[20:] * rng.lognormal(0, 0.3, 120))
    east = [(*row, price, "east") for row, price in zip(east, others, strict=True)]
    table = pd.DataFrame(west + east, columns=["sku", "name", "price", "shop"])
    supplier = table[120:].drop(columns="shop").rename(columns={"name": "title"})
    files = {"products": table, "west": table[:120], "east": table[120:], "supplier": supplier}
    for name, rows in files.items():
        rows.to_csv(folder / f"{name}.csv", index=False)
    alike = [(a, b) for a in range(120) for b in range(20, 140) if goods[a] == goods[b]]
    alike = [(a, b) for a, b in alike if brands[a] == brands[b]]
    marks = [
        (f"w{a}", f"e{b}", "match" if (a == b) != (rng.random() < 0.1) else "no match")
        for a, b in rng.permutation(alike)[:250]
    ]
    pd.DataFrame(marks, columns=["left", "right", "mark"]).to_csv(folder / "marks.csv", index=False)
    ends = [(f"w{k}", f"e{k}") for k in range(140)]
    return dict.fromkeys([*ends, *((f"left:{a}", f"right:{b}") for a, b in ends)], "same")


def write_customers(folder, rng):
    """Of 300 made-up customers, 60 are there again, as someone else would have typed them."""
    sounds = [a + b for a in "bdklmnrstv" for b in "aeiou"]
    first, last = (
        ["".join(name).title() for name in rng.choice(sounds, (40, 2))],
        rng.choice(sounds, (300, 3)),
    )
    born = pd.to_datetime(rng.integers(-7000, 12_000, 300), unit="D")
    table = pd.DataFrame({"name": [f"{rng.choice(first)} {''.join(one).title()}" for one in last]})
    table = table.assign(
        born=born.strftime("%Y-%m-%d"), zip=[f"0{k}" for k in rng.integers(2100, 2160, 300)]
    )
    table["phone"] = [f"({k}) 555-01{k % 97:02}" for k in rng.integers(201, 990, 300)]
    again = table[:60].assign(born=born[:60].strftime("%Y%m%d"), zip=table["zip"].str[1:])
    again["name"] = [
        name[:at] + name[at + 1 :]
        for name, at in zip(again["name"], rng.integers(1, 14, 60), strict=True)
    ]
    again["phone"] = again["phone"].str.replace(r"\D", "", regex=True).mask(rng.random(60) < 0.3)
    both = pd.concat([table, again]).assign(number=[f"c{k}" for k in range(360)])
    both[["number", *table]].to_csv(folder / "customers.csv", index=False)
    return {(f"c{k}", f"c{k + 300}"): "same" for k in range(60)}


def write_figures(folder, rng):
    """Blocks of colour in the place of people: a folder for each, with four pictures."""
    for person, clothes in enumerate(rng.integers(40, 215, (16, 2, 1, 3))):
        (folder / "people" / str(person)).mkdir(parents=True, exist_ok=True)
        for shot in range(4):
            pixels = clothes.repeat(64, axis=0) + rng.normal(0, 25, (128, 48, 3))
            picture = Image.fromarray(pixels.clip(0, 255).astype(np.uint8))
            picture.save(folder / "people" / str(person) / f"{shot}.png")


def write_patients(folder, rng):
    """Four grades that overlap. A tenth are a step off, and a few are at the wrong end."""
    table = load_diabetes(as_frame=True, scaled=False).frame
    true = pd.qcut(table.pop("target"), 4, labels=False).to_numpy()
    given = np.clip(true + rng.choice([-1, 0, 1], len(true), p=[0.05, 0.9, 0.05]), 0, 3)
    given = np.where(rng.random(len(true)) < 0.04, 3 * (true < 2), given)
    grades = np.array(["low", "moderate", "high", "severe"])
    table.assign(progress=grades[given]).to_csv(folder / "patients.csv", index=False)


def write_tagged(folder, rng):
    """Tickets on one or two topics. Some lack a tag, and a few have one too many."""
    rows = []
    for row in range(400):
        topics = sorted(rng.choice([*PROBLEMS], rng.integers(1, 3), False))
        said = " and ".join(rng.choice(PROBLEMS[topic].split("|")) for topic in topics)
        given = [t for t in PROBLEMS if rng.random() < (0.94 if t in topics else 0.01)]
        text = f"{rng.choice(OPENINGS)} {said}. {rng.choice(ENDINGS)}"
        text += " Order {}, customer {}.".format(*rng.integers(10**5, size=2))
        rows.append((f"t{row}", text, ";".join(given)))
    table = pd.DataFrame(rows, columns=["ticket", "text", "topics"])
    table.to_csv(folder / "tagged.csv", index=False)


def write_houses(folder, rng):
    """Some prices have a zero too many, are in thousands, or stand for "unknown"."""
    area, age = rng.lognormal(4.6, 0.4, 400).round(), rng.integers(90, size=400)
    districts = {"centre": 5200, "harbour": 4100, "hills": 3300, "outskirts": 2400}
    district = rng.choice([*districts], 400)
    price = area * [districts[name] for name in district] * (1 - age / 300)
    price = (price * rng.lognormal(0, 0.07, 400)).round(-3).astype(int)
    wrong = rng.choice(400, 16, replace=False)
    price[wrong[:7]] *= 10
    price[wrong[7:12]] //= 1000
    price[wrong[12:]] = 9999
    columns = {"district": district, "area": area.astype(int), "age": age, "price": price}
    table = pd.DataFrame({"house": [f"h{row}" for row in range(400)], **columns})
    table.to_csv(folder / "houses.csv", index=False)


def write_all(folder):
    """It returns each wine's true label, by id and by position, and the records that match."""
    folder.mkdir(parents=True, exist_ok=True)
    writers = [write_wines, write_tickets, write_requests]
    writers += [write_digits, write_products, write_figures, write_patients]
    writers += [write_tagged, write_houses, write_customers]
    truths = [write(folder, np.random.default_rng(0)) or {} for write in writers]
    return {name: label for truth in truths for name, label in truth.items()}


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    write_all(Path(sys.argv[1]))
