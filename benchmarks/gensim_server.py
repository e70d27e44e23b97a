"""The peer: gensim behind a plain FastAPI route, written both ways."""

import os

from fastapi import FastAPI
from gensim.models import KeyedVectors

vectors = KeyedVectors.load_word2vec_format(os.environ["VECTORS"], binary=True)
vectors.fill_norms()
app = FastAPI()


@app.get("/threads")
def in_a_thread(word: str, k: int = 10):
    return {"neighbors": [{"word": w, "score": score} for w, score in vectors.most_similar(word, topn=k)]}


@app.get("/loop")
async def on_the_loop(word: str, k: int = 10):
    return in_a_thread(word, k)
