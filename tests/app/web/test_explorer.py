"""The explorer in a real browser."""

import re

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.programs import program
from tests.samples import as_file, as_jsonl, catalogue, shop_rows, topic_lines
from tests.servers import Server, command

HOSTILE = "<img src=x onerror=alert(1)>"
FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]


@pytest.fixture
def page():
    chromium = program("chromium")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium, args=FLAGS).new_page()
        troubles = []
        requests = []
        page.on("dialog", lambda dialog: (troubles.append(dialog.message), dialog.dismiss()))
        page.on("pageerror", troubles.append)
        page.on("request", lambda request: requests.append(request.url))
        yield page
        assert not troubles
        assert all(
            url.startswith(("http://127.0.0.1:", "blob:", "data:")) and not url.endswith("/x") for url in requests
        )


def test_from_upload_to_neighbours_to_the_map(page, tmp_path):
    key = command("keys", "create", "browser", data_dir=tmp_path / "data").stdout.strip()
    rows = [
        f"{at},{HOSTILE if word == 't1w1' else word}"
        for at, line in enumerate(topic_lines(1000, topics=4, words=8))
        for word in line.split()
    ]
    (table := tmp_path / "shop.csv").write_bytes(as_file(["basket,product", *rows]))
    with Server(tmp_path, key) as server:
        page.goto(server.url)
        expect(page.get_by_label("API key")).to_be_visible()
        expect(page.get_by_text("unknown or revoked")).to_be_hidden()
        for attempt in ("wrong", key):
            page.get_by_label("API key").fill(attempt)
            page.keyboard.press("Enter")
            expect(page.get_by_text("unknown or revoked" if attempt == "wrong" else "No models yet")).to_be_visible()
        page.get_by_role("link", name="Train a model").click()
        page.locator("input[type=file]").set_input_files(table)
        page.get_by_label("Or sessions in").select_option("basket")
        page.get_by_label("with items in").select_option("product")
        expect(page.get_by_text(re.compile(r"^0 \| ")).first).to_be_visible()
        page.get_by_role("button", name="Start").click()
        expect(page.locator(".loss polyline")).to_be_visible()
        page.get_by_role("link", name="Explore shop@1").click()

        expect(page.get_by_label("A word or a phrase")).to_be_focused()
        page.keyboard.type("t1w")
        expect(page.locator("datalist option")).to_have_count(7)
        page.keyboard.type("2\n")
        page.get_by_role("link", name=HOSTILE).click()
        page.reload()  # the address holds the whole view
        expect(page.get_by_role("heading", name=f"Nearest to “{HOSTILE}”")).to_be_visible()
        page.get_by_role("link", name="See on the map").click()
        expect(page.locator(".map span", has_text=HOSTILE)).to_be_visible()
        label = page.locator(".map span").last
        word = label.inner_text()
        label.click()
        expect(page.get_by_role("heading", name=f"nearest to “{word}”")).to_be_visible()
        assert page.locator("main img").count() == 0

        server.client.train(table, "shop", session_column="basket", item_column="product", seed=2)
        page.get_by_role("link", name="Compare").click()
        page.get_by_label("From").select_option("shop@1")
        page.locator("select[name=other]").select_option("shop@2")
        page.get_by_role("button", name="Compare").click()
        expect(page.get_by_text("every difference in neighbours is chance")).to_be_visible()
        page.get_by_role("button", name="Make shop@2 live").click()
        expect(page.get_by_role("button", name="Make shop@2 live")).to_be_hidden()
        assert server.client.model("shop").info().model == "shop@2"

        job = server.client.submit(
            type="skipgram", model="long", dataset=topic_lines(), epochs=10_000, sample=0, dim=300
        )
        page.goto(f"{server.url}/#/job?id={job.id}")
        expect(page.get_by_text(re.compile("about .* left"))).to_be_visible()
        page.get_by_role("button", name="Cancel").click()
        expect(page.get_by_text("The job was cancelled")).to_be_visible()


def test_from_a_table_to_a_search(page, server, tmp_path):
    rows = [*catalogue(40), {"id": "odd", "title": f"Kohlrabi {HOSTILE}"}]
    (table := tmp_path / "browsed.jsonl").write_bytes(as_jsonl(rows))
    page.goto(f"{server.url}/#/train")
    page.locator("input[type=file]").set_input_files(table)
    page.get_by_label("Make", exact=False).first.select_option("search")
    page.get_by_role("button", name="Start").click()
    page.get_by_role("link", name="Explore browsed@1").click()
    page.get_by_label("Search for").fill("kolrabi")
    page.keyboard.press("Enter")
    expect(page.get_by_text("No document has “kolrabi” (taken for “kohlrabi”)")).to_be_visible()
    expect(page.locator("tbody tr").first).to_contain_text(HOSTILE)
    page.get_by_role("link", name="Similar").first.click()
    expect(page.get_by_role("heading", name="Most like odd")).to_be_visible()
    assert page.locator("main img").count() == 0


def test_from_events_to_a_recommender(page, server, tmp_path):
    (table := tmp_path / "bought.jsonl").write_bytes(as_jsonl(shop_rows()))
    page.goto(f"{server.url}/#/train")
    page.locator("input[type=file]").set_input_files(table)
    page.get_by_label("Make", exact=False).first.select_option("recommender")
    page.get_by_label("Sessions are in").select_option("session")
    page.get_by_label("with items in").select_option("item")
    expect(page.locator("tbody tr").first).to_contain_text("Shelf 0/00")
    page.get_by_role("button", name="Start").click()
    page.get_by_role("link", name="Explore bought@1").click()
    page.get_by_label("A word or a phrase").fill("Shelf 3/001")
    page.keyboard.press("Enter")
    expect(page.locator(".ranking li").first).to_contain_text("Shelf 3/00")
