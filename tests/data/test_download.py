import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from targ_jax.data import benchmarks, download
from targ_jax.errors import TargError
from tests.data.json_files import real_data

NAME = "doc2dial_doc.json"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        content, fault = self.server.files[self.path[1:]], self.server.fault
        self.send_response(404 if fault == "absent" else 200)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write({"cut": content[:50], "altered": content.upper()}.get(fault, content))

    def log_message(self, *args):
        pass


@pytest.fixture
def server(doc2dial_dir, monkeypatch):
    """Stands in for the official release, on the loopback interface."""
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files = {path.name: path.read_bytes() for path in doc2dial_dir.iterdir()}
        server.requests, server.fault = [], None
        ids = {name: download.blob_id(content) for name, content in server.files.items()}
        release = download.Release(f"http://127.0.0.1:{server.server_port}", ids)
        monkeypatch.setitem(download.RELEASES, "doc2dial", release)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def test_only_what_is_asked_for_is_fetched_and_only_once(server):
    assert len(benchmarks.load_split("doc2dial", "", "validation").examples) == 4
    references = benchmarks.references_path("doc2dial", "", "validation")
    assert references.read_bytes() == server.files["doc2dial_dial_validation.json"]
    assert server.requests == [f"/{NAME}", "/doc2dial_dial_validation.json"]


@pytest.mark.parametrize(
    ("fault", "message", "attempts"),
    [("cut", "download failed", 3), ("altered", "not the official file", 1), ("absent", "404", 1)],
)
def test_a_bad_transfer_is_not_kept(server, cache, fault, message, attempts):
    server.fault = fault
    with pytest.raises(TargError, match=f"{NAME}: .*{message}.*--config.data_dir"):
        download.download("doc2dial", [NAME])
    assert len(server.requests) == attempts
    assert not list(cache.rglob("*.json"))
    server.fault = None
    assert (download.download("doc2dial", [NAME]) / NAME).read_bytes() == server.files[NAME]


def test_a_damaged_copy_is_fetched_again(server):
    (download.download("doc2dial", [NAME]) / NAME).write_text("{")
    assert (download.download("doc2dial", [NAME]) / NAME).read_bytes() == server.files[NAME]


def test_without_a_network_the_error_suggests_a_local_copy(server):
    server.shutdown()
    server.server_close()
    with pytest.raises(TargError, match=r"ConnectionError.*--config.data_dir=PATH"):
        benchmarks.load_split("doc2dial", "", "train")


def test_an_unpublished_split_is_named(server):
    with pytest.raises(TargError, match=r"doc2dial_dial_test.json is not in the official release"):
        benchmarks.load_split("doc2dial", "", "test")


def test_pinned_ids_are_those_of_the_official_files():
    listed = (real_data() / "git-blob-ids.tsv").read_text().splitlines()
    pinned = [item for release in download.RELEASES.values() for item in release.blob_ids.items()]
    assert [f"{name}\t{id_}" for name, id_ in pinned] == [
        line.removeprefix("data/doc2dial/v1.0.1/") for line in listed
    ]
    knowledge = (real_data() / "dstc9/data/knowledge.json").read_bytes()
    assert download.blob_id(knowledge) == dict(pinned)["data/knowledge.json"]
