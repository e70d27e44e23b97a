"""The client for asyncio programs."""

import asyncio
import gc
import threading

import pytest

from nearword import AsyncClient, AsyncModel, Client, Model, UnknownWord
from tests.samples import topic_lines
from tests.servers import free_port


def test_it_has_every_method_and_gives_the_same_answers(server, topic_model, tmp_path):
    for ours, theirs in ((AsyncClient, Client), (AsyncModel, Model)):
        assert {name for name in dir(ours) if name[0] != "_"} == {name for name in dir(theirs) if name[0] != "_"}

    async def ask():
        async with AsyncClient(server.url) as client:
            model = client.model("topics")
            with pytest.raises(UnknownWord):
                await model.vectors(["zebra"])
            trained = await client.train(topic_lines(100), model="awaited", epochs=1)
            assert [job.state async for job in client.events((await trained.info()).job)] == ["succeeded"]
            assert (await trained.export(tmp_path)).name == "awaited-1.nearword"
            return await asyncio.gather(*(model.neighbors(f"t{topic}w0") for topic in range(8)))

    assert asyncio.run(ask()) == [topic_model.neighbors(f"t{topic}w0") for topic in range(8)]


def test_cancelled_calls_leave_no_thread_or_connection_behind():
    calls = 100

    async def cancel_many():
        arrived = asyncio.Semaphore(0)
        left = asyncio.Semaphore(0)

        async def never_answer(reader, writer):
            await reader.readline()
            arrived.release()
            await reader.read()
            left.release()
            writer.close()

        threads = threading.active_count()
        silent = await asyncio.start_server(never_answer, "127.0.0.1", 0, backlog=calls)
        async with silent, AsyncClient(f"127.0.0.1:{silent.sockets[0].getsockname()[1]}") as client:
            waiting = [asyncio.create_task(client.wait("job_1")) for _ in range(calls)]
            for _ in range(calls):
                await arrived.acquire()
            assert threading.active_count() <= threads
            for task in waiting:
                task.cancel()
            for _ in range(calls):
                await left.acquire()
        return all(task.cancelled() for task in waiting)

    assert asyncio.run(asyncio.wait_for(cancel_many(), 60))


def test_the_blocking_client_works_inside_an_event_loop_as_in_a_notebook(client, topic_model):
    async def cell():
        first = next(client.events(topic_model.info().job))
        return first.state, topic_model.neighbors("t0w0")

    assert asyncio.run(cell()) == ("succeeded", topic_model.neighbors("t0w0"))


def test_a_cancelled_upload_stops_reading_its_data():
    started = threading.Event()
    stopped = threading.Event()

    def endless():
        try:
            started.set()
            while True:
                yield "a text"
        finally:
            stopped.set()

    async def cancel():
        async with AsyncClient(f"127.0.0.1:{free_port()}") as client:
            upload = asyncio.create_task(client.upload(endless()))
            await asyncio.to_thread(started.wait)
            upload.cancel()

    asyncio.run(cancel())  # which waits for the loop's threads
    gc.collect()
    assert stopped.is_set()
