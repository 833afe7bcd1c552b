import re
import signal
import subprocess
import sys
import urllib.request

import pytest

from tests.support.pages import invoke, small_root


def test_a_folder_of_other_files_is_left_alone(tmp_path, capsys):
    (tmp_path / "thesis.txt").write_text("years of work")
    status, _, errors = invoke(capsys, "site", "--out", tmp_path)
    assert (status, [path.name for path in tmp_path.iterdir()]) == (2, ["thesis.txt"])
    assert "Name a new or an empty folder" in errors


def test_a_dangling_link_in_the_manual_fails_the_build(tmp_path, capsys):
    small_root(tmp_path)
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs/own.md").write_text("# Own\n\n[fine](../README.md) and [not](missing.md)\n")
    status, _, errors = invoke(capsys, "site", "--root", tmp_path)
    assert (status, (tmp_path / "_site").exists()) == (2, False)
    assert "docs/own.md" in errors
    assert "README" not in errors


@pytest.mark.parametrize("command", [["site"], ["table", "--sources"]])
def test_the_machine_file_that_the_environment_names_is_read(tmp_path, capsys, monkeypatch, command):
    """Its `cache_dir` is where `sources` has put the public points."""
    small_root(tmp_path)
    (tmp_path / "machine.yaml").write_text("cache_dri: elsewhere\n")
    monkeypatch.setenv("ENGINEBENCH_MACHINE", str(tmp_path / "machine.yaml"))
    status, _, errors = invoke(capsys, *command, "--root", tmp_path)
    assert (status, "Did you mean cache_dir?" in errors) == (2, True)


@pytest.mark.timeout(180)
def test_with_no_results_it_serves_a_site_that_says_so_and_writes_nothing_else(tmp_path):
    small_root(tmp_path)
    command = [sys.executable, "-m", "enginebench", "site", "--serve"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        try:
            address = next(found[0] for line in process.stderr if (found := re.search(r"http://127.0.0.1:\d+/", line)))
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            home, explore = (direct.open(address + page, timeout=30).read().decode() for page in ("", "explore.html"))
            process.send_signal(signal.SIGINT)
            assert process.wait(30) == 0
        finally:
            process.kill()
    assert "no valid result from a GPU yet" in home
    assert "enginebench run llama-3.1-8b/h100/sglang llama-3.1-8b/h100/vllm starts=3" in home
    assert "nothing to explore yet" in explore
    assert sorted(path.name for path in tmp_path.iterdir()) == ["_site", "analysis", "recipes"]
