"""The peer: implicit's ALS behind a plain FastAPI route, written both ways."""

import os

import numpy as np
import scipy.sparse
from fastapi import FastAPI
from implicit.cpu.als import AlternatingLeastSquares
from pydantic import BaseModel

model = AlternatingLeastSquares.load(f"{os.environ['MODEL']}.npz")
items = np.load(f"{os.environ['MODEL']}.items.npy").tolist()
rows = {item: row for row, item in enumerate(items)}
app = FastAPI()


class Request(BaseModel):
    histories: list[list[str]]
    k: int = 10


def _hits(history, k):
    columns = [rows[item] for item in history if item in rows]
    seen = scipy.sparse.csr_matrix((np.ones(len(columns), np.float32), columns, [0, len(columns)]), (1, len(items)))
    found, scores = model.recommend(0, seen, k, recalculate_user=True)
    return [{"id": items[row], "score": score} for row, score in zip(found.tolist(), scores.tolist(), strict=True)]


@app.post("/threads")
def in_a_thread(request: Request) -> dict:
    return {"results": [{"hits": _hits(history, request.k)} for history in request.histories]}


@app.post("/loop")
async def on_the_loop(request: Request) -> dict:
    return in_a_thread(request)
