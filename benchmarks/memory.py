"""A job's memory as its corpus grows, and what its checkpoints cost."""

from benchmarks.harness import SAME_SETTINGS, peak_memory, train_to_first_answer


def run(bench):
    tenfold = bench.repeated(bench.tokenised, 10)
    one_line = bench.write("one-line.txt", [bench.tokenised.read_text().replace("\n", " ")] * 10)
    for name, path, times in (
        ("The corpus", bench.tokenised, 1),
        ("10× the corpus", tenfold, 10),
        ("The same as one 1 GB line", one_line, 10),
    ):
        with bench.server() as server, peak_memory(server.runners()[0].pid) as samples:
            seconds, model = train_to_first_answer(
                server, path, **SAME_SETTINGS | {"epochs": 1, "min_count": 5 * times}
            )
            info = model.info()
            tokens = server.client.job(info.job).result["read"]["tokens"]
        matrices = 2 * 4 * info.vocabulary_size * info.dim / 1e6
        yield (
            f"{name}, 1 epoch",
            f"{max(samples):.0f} MB ({matrices:.0f} MB of matrices), {tokens:,} tokens in {seconds:.1f} s",
        )

    with bench.server(checkpoint_seconds=0.001) as server:  # as often as their cost allows
        model = server.client.train(bench.tokenised, model="m", **SAME_SETTINGS | {"epochs": 15})
        job = server.client.job(model.info().job)
        training = sum(job.result["read"]["tokens"] / epoch["words_per_second"] for epoch in job.history)
        yield (
            "Checkpoints at their most frequent",
            f"{job.result['checkpoint_seconds'] / training:.1%} of the training time",
        )
