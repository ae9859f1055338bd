import hashlib
import json
import shutil
import tarfile
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from benchmark_samples import LOCOMO, LONGMEMEVAL, write_json, write_v2
from support import cli, halumem_point, halumem_user, run, write_lines

from halu.benchmarks.fetching import fetch
from halu.benchmarks.registry import SOURCES
from halu.errors import IncompleteError, InputError
from halu.inputs.datasets import read_histories


class Files(SimpleHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        if not self.path.startswith(("/cut/", "/portal/")):
            return super().do_GET()
        self.send_response(200)
        self.send_header(*(("Content-Length", "99") if "cut" in self.path else ("Content-Type", "text/html")))
        self.end_headers()
        return self.wfile.write(b"[")

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    """Serves the test's folder, and stands in for Hugging Face."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Files) as http:
        http.asked, http.url = [], f"http://127.0.0.1:{http.server_port}"
        monkeypatch.setenv("HF_ENDPOINT", http.url)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=http.serve_forever, args=(0.01,), daemon=True).start()
        yield http
        http.shutdown()


def files_of(name):
    return [path for path in SOURCES[name].folder.rglob("*") if path.name != ".lock"]


def test_a_name_works_once_it_is_fetched_and_never_downloads_by_itself(server):
    write_json(f"{SOURCES['longmemeval-s'].publication.path}/longmemeval_s_cleaned.json", LONGMEMEVAL)
    with pytest.raises(InputError, match="`halu data fetch longmemeval-s`"):
        run("bm25", "longmemeval-s")
    assert not server.asked
    said = cli("data", "fetch", "longmemeval-s").stderr
    assert all(words in said for words in ("Licence: MIT", "No hash is known", "(MB): 1/1"))
    assert run("bm25", "longmemeval-s", users=1).report["longmemeval.accuracy"].n == 1
    assert "is already here" in cli("data", "fetch", "longmemeval-s").stderr
    assert len(server.asked) == 1


def test_a_fetched_file_can_be_read_by_whoever_can_read_other_files(server):
    served = Path("longmemeval_s_cleaned.json")
    served.write_text("[]")
    assert fetch("longmemeval-s", mirror=server.url).stat().st_mode == served.stat().st_mode


def test_a_malformed_mirror_is_not_taken_for_a_wrong_hash():
    with pytest.raises(InputError, match="not an address"):
        fetch("locomo", mirror="http://[")


def test_a_known_hash_is_checked_on_arrival_and_again_later(server, monkeypatch):
    served = write_lines("HaluMem-Medium.jsonl", [halumem_user([halumem_point("Ana keeps bees.")])])
    with pytest.raises(InputError, match="was expected, so it was not kept"):
        fetch("halumem-medium", mirror=server.url)
    assert not files_of("halumem-medium")
    monkeypatch.setitem(
        SOURCES["halumem-medium"].publication.sha256,
        served.name,
        hashlib.sha256(served.read_bytes()).hexdigest(),
    )
    fetch("halumem-medium", mirror=server.url).write_text("damaged")
    fetch("halumem-medium", mirror=server.url)
    assert [history.id for history in read_histories(Path("halumem-medium"))] == ["u-1"]


@pytest.mark.parametrize(
    ("folder", "error", "message"),
    [
        ("cut", IncompleteError, "broke off"),
        ("portal", IncompleteError, "web page"),
        ("none", InputError, "404"),
    ],
)
def test_a_failed_download_leaves_nothing(server, folder, error, message):
    with pytest.raises(error, match=message):
        fetch("halumem-long", mirror=f"{server.url}/{folder}")
    assert not files_of("halumem-long")


def pack(folder, name, members):
    (folder / "trajectory_screenshots").mkdir(exist_ok=True)
    with tarfile.open(folder / f"trajectory_screenshots/{name}.tar.gz", "w:gz") as archive:
        for inside, source in members.items():
            archive.add(folder / "screenshots" / source, inside)


def test_screenshots_are_unpacked_and_the_patch_wins(server):
    folder = write_v2(SOURCES["longmemeval-v2-small"].publication.path)
    pack(folder, "enterprise_screenshots_base", {"t1": "t1", "t2": "t2"})
    pack(folder, "enterprise_screenshots_patch", {"t2": "t1"})
    fetch("longmemeval-v2-small")
    shutil.rmtree(folder)
    patched, last = next(read_histories(Path("longmemeval-v2-small"))).sessions
    assert Path(patched.messages[0].images[0]).read_bytes().endswith(b"t1/0")
    assert all(part.images for part in (*last.messages, last.questions[0]))


def test_an_archive_cannot_write_outside_its_folder(server):
    pack(
        write_v2(SOURCES["longmemeval-v2-small"].publication.path), "web_screenshots", {"../../escaped": "t1"}
    )
    with pytest.raises(InputError, match="cannot be unpacked"):
        fetch("longmemeval-v2-small")
    assert not list(Path().rglob("escaped"))


def test_a_file_of_the_same_name_comes_first():
    Path("locomo").write_text(json.dumps([LOCOMO]))
    assert next(read_histories(Path("locomo"))).id == "conv-7"


def test_a_wrong_name_lists_the_right_ones():
    with pytest.raises(InputError, match="Did you mean locomo"):
        fetch("locomo10")


def test_the_real_file_has_the_known_hash(server, public_data):
    shutil.copy(public_data / "locomo" / "locomo10.json", ".")
    assert fetch("locomo", mirror=server.url).is_file()
