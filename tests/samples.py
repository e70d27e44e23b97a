"""Made-up data whose right answers are known."""

import io
import json

import numpy as np

TOPICS = 8
TOPIC_WORDS = 25


def topic_lines(lines=3000, length=12, topics=TOPICS, words=TOPIC_WORDS, seed=0):
    """Each line keeps to one topic. t3w7 is word 7 of topic 3."""
    random = np.random.default_rng(seed)
    drawn = zip(random.integers(topics, size=lines), random.integers(words, size=(lines, length)), strict=True)
    return [" ".join(f"t{topic}w{word}" for word in line) for topic, line in drawn]


def topic_of(word):
    return word.split("w")[0]


def purity(words, vectors, k=5):
    """The share of nearest neighbours that are of the word's own topic."""
    units = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    topics = np.array(list(map(topic_of, words)))
    return (topics[np.argsort(-units @ units.T, axis=1)[:, 1 : k + 1]] == topics[:, None]).mean()


def as_file(lines):
    return "".join(f"{line}\n" for line in lines).encode()


def as_npz(words, vectors, **more):
    file = io.BytesIO()
    np.savez(file, words=np.array(words), vectors=vectors, **more)
    return file.getvalue()


def clustered_vectors(count, dim, seed=0):
    random = np.random.default_rng(seed)
    centres = random.standard_normal((count // 50, dim))
    vectors = centres[random.integers(len(centres), size=count)] + 0.7 * random.standard_normal((count, dim))
    return (vectors * random.uniform(0.5, 2, (count, 1))).astype(np.float32)


def translated(line):
    """A made-up language: other words, in reverse order."""
    return " ".join(f"x{word}" for word in reversed(line.split()))


def shop_rows(sessions=300, seed=0):
    """Each session buys eight different items from one of ten shelves."""
    random = np.random.default_rng(seed)
    return [
        {"session": f"s{session}", "item": f"Shelf {session % 10}/00{item}", "time": 100 * session + step}
        for session in range(sessions)
        for step, item in enumerate(random.permutation(12)[:8])
    ]


def shop_items(per_shelf=14):
    """The items of `shop_rows`, and more that nobody has bought. Each costs its number on its shelf."""
    things = ["Mug", "Pan", "Hat", "Café lamp", "Rug", "Pen", "Toy", "Bag", "Map", "Tin"]
    return [
        {
            "item": f"Shelf {shelf}/00{item}",
            "title": f"{thing} {'abcdefghij'[shelf]}{item}",
            "shelf": f"aisle {shelf}",
            "price": item,
        }
        for shelf, thing in enumerate(things)
        for item in range(per_shelf)
    ]


SHOP_COLUMNS = {"session_column": "session", "item_column": "item", "time_column": "time"}


def labelled(lines, translate=str):
    return as_file(f"__label__{topic_of(line)} {translate(line)}" for line in lines)


def with_labels(texts, truth):
    return as_file(f"__label__{label} {text}" for text, label in zip(texts, truth, strict=True))


def catalogue(count=400, seed=0):
    """Products on eight topics. Product n has the topic n % 8, and a price, brands and a date that follow from n."""
    random = np.random.default_rng(seed)
    spellings = ["".join(word) for word in random.choice(list("bcdfgklmnprtvz"), (TOPICS * 40, 7))]
    topics = np.reshape(spellings, (TOPICS, -1))
    return [
        {
            "id": f"p{number}",
            "title": " ".join(random.choice(topics[number % TOPICS], 3, replace=False)),
            "text": " ".join(random.choice(topics[number % TOPICS], 10)),
            "price": number / 2 if number % 50 else None,
            "brands": [f"Brand {number % 3}", f"Maker {number % 5}"],
            "added": f"2024-{1 + number % 12:02}-15",
            "stocked": number % 2 == 0,
        }
        for number in range(count)
    ]


def as_jsonl(rows):
    return as_file(map(json.dumps, rows))
