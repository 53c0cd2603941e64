"""KeyedVectors.from_pretrained, against a server on loopback."""

import gzip
import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
import textmill as tm
from click.testing import CliRunner
from textmill.cli import textmill
from textmill.vectors import published

NAME = "glove-wiki-gigaword-50"
FILE = gzip.compress(b"3 2\nthe 1 0\nking 0 1\nqueen 1 1\n")


@pytest.fixture
def server(tmp_path, monkeypatch):
    """It is also where the releases are. Its `asked` has the paths that were fetched."""
    (tmp_path / "served" / NAME).mkdir(parents=True)
    (tmp_path / "served" / NAME / f"{NAME}.gz").write_bytes(FILE)

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            self.server.asked.append(self.path)

    with HTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path / "served")) as server:
        server.asked, server.url = [], f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(published, "RELEASES", server.url)
        monkeypatch.setitem(published.MD5, NAME, hashlib.md5(FILE).hexdigest())
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_vectors_are_fetched_once(server, tmp_path):
    fetch = partial(tm.KeyedVectors.from_pretrained, NAME, cache_dir=tmp_path / "here")
    with pytest.raises(FileNotFoundError, match="local_files_only"):
        fetch(local_files_only=True)
    assert fetch().embed(["The King!"]).tolist() == [[0.5, 0.5]]
    assert fetch(limit=2, local_files_only=True).index_to_key == ["the", "king"]
    assert "King" not in fetch(analyzer=tm.Analyzer.whitespace())
    assert server.asked == [f"/{NAME}/{NAME}.gz"]


def test_a_damaged_copy_is_fetched_again_from_a_mirror(server, tmp_path):
    (tmp_path / f"{NAME}.gz").write_bytes(FILE[:-9])
    assert len(tm.KeyedVectors.from_pretrained(NAME, cache_dir=tmp_path, mirror=f"{server.url}/./")) == 3
    assert (tmp_path / f"{NAME}.gz").read_bytes() == FILE


def test_another_file_is_refused_and_not_kept(server, tmp_path):
    (tmp_path / "served" / NAME / f"{NAME}.gz").write_bytes(gzip.compress(b"1 2\nthe 1 0\n"))
    with pytest.raises(tm.FormatError, match="checksum"):
        tm.KeyedVectors.from_pretrained(NAME, cache_dir=tmp_path / "here")
    assert list((tmp_path / "here").iterdir()) == []


def test_an_unknown_name_fetches_nothing(server):
    with pytest.raises(tm.InputError, match=f"did you mean '{NAME}'"):
        tm.KeyedVectors.from_pretrained("glove-wiki-gigaword50")
    assert server.asked == []


def test_the_command_line_downloads(server, tmp_path):
    result = CliRunner().invoke(textmill, f"vectors convert {NAME} --pretrained -o {tmp_path}/glove.tm")
    assert result.exit_code == 0, result.output
    assert tm.load(tmp_path / "glove.tm")["Queen"].tolist() == [1, 1]
