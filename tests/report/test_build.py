import csv
import gzip
import json
import os
import shutil
import subprocess
import sys
from functools import cache
from html.parser import HTMLParser
from urllib.parse import unquote, urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

from enginebench.errors import BadInput
from enginebench.recipe.root import PACKAGED
from enginebench.report.build import build_site
from enginebench.report.building.folder import MANIFEST, replace_contents
from enginebench.report.building.settings import repository_address
from enginebench.report.links import slug
from tests.support.pages import HOSTILE, invoke, small_root
from tests.support.synthetic import save, starts


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.ids, self.links, self.tags, self.words = set(), [], [], []
        self.feed(path.read_text())
        self.text = " ".join(" ".join(self.words).split())

    def handle_starttag(self, tag, attributes):
        found = dict(attributes)
        self.tags.append((tag, found))
        self.ids.add(found.get("id"))
        self.links += [found[name] for name in ("href", "src") if name in found]

    def handle_data(self, data):
        if self.cdata_elem not in ("script", "style"):
            self.words.append(data)


read = cache(Page)


def text_of(built, pattern):
    return read(built.folder / built.page(pattern)).text


def test_every_link_and_anchor_leads_somewhere(built):
    dead = []
    for path in set(built.folder.rglob("*.html")) - {built.folder / "404.html"}:
        for link in read(path).links:
            parts = urlsplit(link)
            target = (path.parent / unquote(parts.path)).resolve() if parts.path else path
            if not parts.scheme and not (
                target.is_file() and (not parts.fragment or parts.fragment in read(target).ids)
            ):
                dead.append((path.name, link))
    assert dead == []


def test_text_stays_text(built):
    pages = [read(path) for path in built.folder.rglob("*.html")]
    assert not [tag for page in pages for tag, attributes in page.tags if "onerror" in attributes]
    assert not [page for page in pages if "e" in page.ids or "d.md" in page.links]
    assert f"{HOSTILE} on {HOSTILE}: {HOSTILE}" in text_of(built, "compare/img-src*")
    assert f"``` # {HOSTILE}" in text_of(built, "recipes/odd--name*")


def test_failed_and_invalid_entries_appear_with_their_reason_and_lead_nothing(built):
    text = text_of(built, "compare/llama-3.1-8b--h100--chat*")
    assert "SGLang 0.9 is faster than vLLM 0.9 in throughput at 32 users (2.00×" in text
    assert "unsupported no kernel for sm_90" in text
    assert "invalid More than 1% of the requests failed" in text
    assert "32 to under 64 users" in text


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    """The folder of a site with a release that ran again."""
    root = small_root(tmp_path_factory.mktemp("awkward"))
    for version, speed, batch in (("1", 1000, "both"), ("2", 980, "both"), ("2", 1200, "later")):
        save(root.results, starts("tgi", [speed] * 2, version=version, batch=batch))
    build_site(root, root.results, folder := root.path / "_site", print)
    return folder


def test_a_ratio_between_releases_names_its_figures_where_they_are_not_the_newest(awkward):
    text = read(awkward / "recipes/llama--h100--tgi.html").text
    assert "1,200 1,200–1,200 0.98× as fast as 1, in a batch with both: 980 against 1,000" in text


def test_an_import_is_marked(built):
    assert "Imported from another-tool, date unknown" in text_of(built, "compare/other*")


def test_a_damaged_file_is_named_on_stderr_and_on_the_site(built):
    assert any("broken/run.json: is damaged" in line for line in built.said)
    assert " results/broken/run.json: is damaged" in text_of(built, "data/index.html")


def test_the_downloads_are_the_tables_rows(built, capsys):
    table = json.loads(invoke(capsys, "table", "--root", built.root.path, "--format", "json")[1])
    latest = json.loads((built.folder / "data/latest.json").read_text())
    assert latest == [row for row in table if row in latest]
    with gzip.open(built.folder / "data/all-releases.csv.gz", "rt", newline="") as file:
        assert [row["fingerprint"] for row in csv.DictReader(file)] == [row["fingerprint"] for row in table]


def test_the_same_results_give_the_same_site_anywhere_and_any_day(built, tmp_path):
    shutil.copytree(built.root.path, tmp_path / "copy")
    other = {"PYTHONHASHSEED": "7", "SOURCE_DATE_EPOCH": "86400", "TZ": "Asia/Tokyo", "GITHUB_REPOSITORY": "owner/name"}
    environment = {name: value for name, value in os.environ.items() if name != "GITHUB_SERVER_URL"} | other
    subprocess.run([sys.executable, "-m", "enginebench", "site"], cwd=tmp_path / "copy", env=environment, check=True)
    names = (built.folder / MANIFEST).read_text().splitlines()
    again = tmp_path / "copy/_site"
    assert [n for n in (MANIFEST, *names) if (built.folder / n).read_bytes() != (again / n).read_bytes()] == []


def test_a_rebuild_removes_only_what_a_build_made(tmp_path):
    for name in ("first/old/page.html", "second/new.html", "outside.txt"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    out = tmp_path / "out"
    replace_contents(out, tmp_path / "first")
    (out / "CNAME").touch()
    (out / MANIFEST).write_text((out / MANIFEST).read_text() + "../outside.txt\n")
    replace_contents(out, tmp_path / "second")
    assert sorted(path.name for path in out.rglob("*")) == [MANIFEST, "CNAME", "new.html"]
    assert (tmp_path / "outside.txt").exists()


def test_the_repositorys_address_is_never_invented(monkeypatch):
    monkeypatch.delenv("GITHUB_REPOSITORY", raising=False)
    assert repository_address(None) is None
    assert repository_address("https://example.org/a/b/") == "https://example.org/a/b"
    with pytest.raises(BadInput, match="repo_url"):
        repository_address("javascript:alert(1)")


@given(st.sets(st.text("aA/-. \0", max_size=5) | st.text(), max_size=20))
def test_every_name_gets_a_file_of_its_own(names):
    slugs = {slug(name).lower() for name in names}
    assert len(slugs) == len(names)
    assert not any(found.startswith(".") or "/" in found or len(found) > 200 for found in slugs)


def test_settings_in_effect_and_a_stopped_workload_are_shown(built):
    text = text_of(built, "compare/hybrid--h100--chat*")
    assert "KV type in effect: fp8 vs bf16" in text
    assert "vLLM 1.0 fp8 48 asked for 256 SGLang 1.0 bf16 256" in text
    assert f"stopped by its pilot {HOSTILE}" in text
    assert "Batch limit: 48 asked for 256" in text_of(built, "recipes/hybrid--h100--vllm*")


MATERIAL_EXTENSIONS = """  - pymdownx.emoji:
      emoji_index: !!python/name:material.extensions.emoji.twemoji
      emoji_generator: !!python/name:material.extensions.emoji.to_svg ''
  - pymdownx.superfences:
      custom_fences: [{name: mermaid, class: mermaid, format: !!python/name:pymdownx.superfences.fence_code_format }]
"""


def with_extensions(folder, lines):
    root = small_root(folder)
    (folder / "mkdocs.yml").write_text(
        (PACKAGED / "mkdocs.yml").read_text().replace("  - pymdownx.superfences\n", lines)
    )
    return root


def test_mkdocs_yml_may_name_functions_as_materials_manual_does(tmp_path):
    root = with_extensions(tmp_path, MATERIAL_EXTENSIONS)
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs/own.md").write_text("# Own\n\n:material-check:\n\n```mermaid\ngraph LR\n```\n")
    build_site(root, root.results, tmp_path / "site", print)
    page = (tmp_path / "site/manual/own.html").read_text()
    assert '<span class="twemoji"><svg' in page and '<pre class="mermaid">' in page


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("!!python/name:nowhere.twemoji", "cannot find module 'nowhere'"),
        ("!!python/object/apply:int []", "not allowed"),
    ],
)
def test_a_wrong_name_or_another_tag_in_mkdocs_yml_is_named(tmp_path, value, message):
    root = with_extensions(tmp_path, f"  - pymdownx.emoji:\n      emoji_index: {value}\n")
    with pytest.raises(BadInput, match=message):
        build_site(root, root.results, tmp_path / "site", print)


def test_an_engine_has_its_own_colour_unless_the_style_sheet_gives_another(tmp_path):
    root = small_root(tmp_path)
    (tmp_path / "site/assets").mkdir(parents=True)
    (tmp_path / "site/assets/site.css").write_text('[data-engine="vllm"] { --c: teal; }')
    build_site(root, root.results, tmp_path / "out", print)
    rules = (tmp_path / "out/assets/site.css").read_text().splitlines()
    assert [rule for rule in rules if "vllm" in rule] == ['[data-engine="vllm"] { --c: teal; }']
    assert '[data-engine="sglang"] { --c: #d55e00; }' in rules
