"""A recommender on 50 million generated events over a million items, and on a tenth of them."""

import numpy as np
import pyarrow
import pyarrow.csv

from benchmarks.harness import median_seconds, peak_memory, ratio, timed

EVENTS = 50_000_000
ITEMS = 1_000_000
SHELF = 50  # items
STEPS = 10  # of a session
SESSIONS_AT_ONCE = 100_000
QUERIES = 300
HEADINGS = ("", "A tenth", "All", "")


def _sessions(random, count):
    """Each keeps mostly to one shelf. Shelves and their items are unevenly popular, and ids say nothing of either."""
    shelves = ITEMS // SHELF
    homes = (shelves * random.random((count, 1)) ** 2).astype(int)
    on_shelf = SHELF * homes + (SHELF * random.random((count, STEPS)) ** 2).astype(int)
    items = np.where(random.random((count, STEPS)) < 0.8, on_shelf, random.integers(ITEMS, size=(count, STEPS)))
    return items * 7919 % ITEMS


def _write_log(path, events):
    """As in a real log, rows are in the order of time, so a session's stand far apart."""
    random = np.random.default_rng(0)
    schema = pyarrow.schema([(name, pyarrow.int64()) for name in ("session", "item", "time")])
    with pyarrow.csv.CSVWriter(path, schema) as writer:
        for first in range(0, events // STEPS, SESSIONS_AT_ONCE):
            items = _sessions(random, SESSIONS_AT_ONCE).T.ravel()
            sessions = np.tile(first + np.arange(SESSIONS_AT_ONCE), STEPS)
            writer.write(
                pyarrow.table([sessions, items, 1_700_000_000 + STEPS * first + np.arange(len(items))], schema=schema)
            )
    return path


def _measure(bench, events):
    path = _write_log(bench.scratch / "events.csv", events)
    columns = {"session_column": "session", "item_column": "item", "time_column": "time"}
    with bench.server() as server:
        with peak_memory(server.runners()[0].pid, "VmHWM") as resident:
            seconds, model = timed(server.client.train, path, "large", "recommender", **columns)
        result = server.client.job(model.info().job).result
        histories = _sessions(np.random.default_rng(1), QUERIES).tolist()
        found = model.recommend_batch(histories)
        exact = model.recommend_batch(histories, exact=True)
        agreement = np.mean(
            [hit.score >= true[-1].score - 1e-5 for own, true in zip(found, exact, strict=True) for hit in own]
        )
        query_seconds = median_seconds(lambda: list(map(model.recommend, histories)), 3) / QUERIES
    validation = result["validation"]
    return seconds, {
        "Items": f"{result['items']:,}",
        "Peak memory, with mapped files": f"{max(resident) / 1000:.1f} GB",
        "Held-out hit rate@10": f"{validation['score']:.3f} (item-kNN {validation['item_knn']['hit_rate']:.3f})",
        "One history through the SDK": f"{1000 * query_seconds:.1f} ms",
        "Agreement with exact scoring": f"{agreement:.3f}",
    }


def run(bench):
    (few_seconds, few), (all_seconds, whole) = (_measure(bench, events) for events in (EVENTS // 10, EVENTS))
    yield "From upload to model", f"{few_seconds:.0f} s", f"{all_seconds:.0f} s", ratio(all_seconds, few_seconds)
    for name in few:
        yield name, few[name], whole[name]
