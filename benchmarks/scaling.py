"""Training speed by the number of threads, and as a share of what the cores can do."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from benchmarks.harness import CORES, SAME_SETTINGS, gensim_word2vec, ratio, timed, train_to_first_answer
from benchmarks.quality import quality
from workers.models.word_level.windows import keep_chances
from workers.training.kernels.compiler import kernel
from workers.training.kernels.rows import padded_matrix, row_address
from workers.training.kernels.simd import LANES, fma, load, store, vector_registers

_CHAINS = 12
_ROUNDS = 200_000_000


@kernel
def _multiply_adds(rows, rounds):
    sums = vector_registers()
    factor = load(row_address(rows, _CHAINS))
    for chain in range(_CHAINS):
        sums[chain] = load(row_address(rows, chain))
    for _ in range(rounds):
        for chain in range(_CHAINS):
            sums[chain] = fma(sums[chain], factor, factor)
    for chain in range(_CHAINS):
        store(row_address(rows, chain), sums[chain])


def _peak_flops(threads):
    _multiply_adds(padded_matrix(16, LANES), 1)
    with ThreadPoolExecutor(threads) as pool:
        seconds, _ = timed(
            lambda: list(pool.map(lambda _: _multiply_adds(padded_matrix(16, LANES), _ROUNDS), range(threads)))
        )
    return 2 * LANES * _CHAINS * _ROUNDS * threads / seconds


def _flops_per_token(lines, counts):
    """Three products of 100 dimensions for each pair and each of its six outputs. Padding is not counted."""
    random = np.random.default_rng(1)
    chances = dict(zip(counts, keep_chances(np.array(list(counts.values())), 1e-3), strict=True))
    pairs = 0
    for line in lines:
        places = np.arange(sum(random.random() < chances.get(word, 0) for word in line))
        reach = random.integers(1, 6, len(places))
        pairs += (np.minimum(reach, places) + np.minimum(reach, places[::-1])).sum()
    return 2 * 3 * 100 * 6 * pairs / sum(map(len, lines))


def run(bench):
    text = bench.tokenised.read_text().splitlines()
    quarter = bench.write("quarter.txt", (line + "\n" for line in text[::4]))  # for gensim, which is slow
    quarter_tokens = len(quarter.read_text().split())
    rates = {}
    with bench.server() as server:
        for kind in ("cbow", "skipgram"):
            runs = {count: [] for count in (1, 2, 4, 8, 16) if count <= CORES}
            for threads in 3 * list(runs):  # in turns, since a shared machine's speed drifts
                seconds, model = train_to_first_answer(
                    server, bench.tokenised, type=kind, threads=threads, **SAME_SETTINGS
                )
                history = server.client.job(model.info().job).history
                runs[threads].append((np.median([epoch["words_per_second"] for epoch in history]), seconds, model))
            for threads, results in runs.items():
                rate, seconds, model = sorted(results, key=lambda result: result[0])[1]
                rates[threads] = rate
                counts = model.vocabulary()
                peer = (
                    quarter_tokens
                    / gensim_word2vec(quarter, kind, threads, **SAME_SETTINGS | {"epochs": 1}, training_only=True)[0]
                )
                ours = f"{rate / 1e6:.1f}M words/s ({rate / rates[1]:.2f}× one)"
                ours += f", {seconds:.1f} s in all, quality {quality(bench.data, list(counts), model.vectors):.3f}"
                yield (f"{kind}, {threads} thread(s)", ours, f"{peer / 1e6:.2f}M words/s", ratio(rate, peer))
    flops = rate * _flops_per_token([line.split() for line in text[::20]], counts)
    peak = _peak_flops(CORES)
    yield (
        "Skip-gram's arithmetic",
        f"{flops / 1e9:.0f} GFLOP/s",
        f"multiply-add peak: {peak / 1e9:.0f} GFLOP/s ({peak / _peak_flops(1):.1f}× one thread's)",
        f"{flops / peak:.0%}",
    )
