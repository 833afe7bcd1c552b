import json
import re

import pytest
from playwright.sync_api import expect

from enginebench.report.building.search import manual_sections
from tests.report.test_build import read
from tests.support.pages import HOSTILE

INDEX = "data/search-entries.js"


def entries(built):
    return json.loads(re.fullmatch(r'(?s)EB.receive\("[^"]+",(.*)\);\n', (built.folder / INDEX).read_text())[1])


def test_every_entry_leads_to_a_page_and_an_anchor_and_every_page_has_an_entry(built):
    places = [re.sub(r"\?.*", "", href).partition("#") for _, _, href, *_ in entries(built)]
    assert [
        (page, anchor) for page, _, anchor in places if anchor and anchor not in read(built.folder / page).ids
    ] == []
    pages = {path.relative_to(built.folder).as_posix() for path in built.folder.rglob("*.html")}
    found = {page for page, _, _ in places}
    assert found <= pages
    assert pages - found == {"index.html", "404.html", "search.html"}


def test_a_section_is_found_by_its_words_and_a_comment_in_code_is_no_heading():
    text = "# A `page`\n\n[See](b.md).\n\n## Steps\n\n```sh\n# not a heading\n```\n\n## Steps\n\n## Own { #mine }\n"
    assert [(entry.title, entry.href, entry.text) for entry in manual_sections("a.md", text)] == [
        ("A page", "manual/a.html", "See."),
        ("A page: Steps", "manual/a.html#steps", "# not a heading"),
        ("A page: Steps", "manual/a.html#steps_1", ""),
        ("A page: Own", "manual/a.html#mine", ""),
    ]


def hrefs(page, kind):
    section = page.locator(f'#finder [data-kind="{kind}"]')
    expect(section).to_be_visible()
    return [link.get_attribute("href") for link in section.locator("a").all()]


@pytest.mark.real
def test_search_finds_recipes_hub_names_comparisons_and_the_manual(visit):
    for query, kind, wanted in (
        ("Llama-3.1-8B-Instruct", "Recipes", "recipes/llama-3.1-8b--h100--vllm.html"),
        ("meta-llama/llama-3.1-8b-instruct sglang", "Comparisons", "compare/llama-3.1-8b--h100--chat"),
        ("llama 3.1 8b h100 SGLang", "Recipes", "recipes/llama-3.1-8b--h100--sglang.html"),
        ("lab/Newcomer-FP8", "Comparisons", "public/some-lab--newcomer"),
        ("pro6000", "Recipes", "recipes/qwen3.6-35b--5090-pro6000--vllm.html"),
        ("--fail-if-slower", "Manual", "manual/gating.html"),
        ("vllm vs sglang on h100", "Comparisons", "compare/"),
        ("widths", "Models", "explore.html?model=widths"),
        ("maintenance mode", "Claims", "claims.html#claim-"),
        ("lane", "Manual", "manual/glossary.html#lane"),
    ):
        page = visit("search.html", f"?q={query}")
        assert any(href.startswith(wanted) for href in hrefs(page, kind)), query


@pytest.mark.real
@pytest.mark.parametrize("from_disk", [False, True])
def test_search_loads_on_demand_and_back_restores_it(visit, built, from_disk):
    page = visit("recipes/index.html", site=built if from_disk else None)
    page.keyboard.press("/")
    field = page.get_by_role("searchbox", name="Search the site")
    expect(field).to_be_focused()
    assert page.locator(f'script[src="{INDEX}"]').count() == 0
    field.press_sequentially("h100")
    recipes = page.locator('[data-kind="Recipes"]')
    recipes.get_by_role("button", name="Show all").click()
    expect(recipes.locator("a").nth(5)).to_be_focused()
    title = recipes.locator("a").nth(5).inner_text()
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_contain_text(title)
    page.go_back()
    expect(field).to_have_value("h100")
    expect(recipes.locator("a").nth(5)).to_have_text(title)


@pytest.mark.real
def test_a_query_is_text_and_one_that_finds_nothing_is_told_so(visit):
    page = visit("search.html")
    field, status = page.locator("#finder input"), page.locator("#finder [role=status]")
    field.fill(HOSTILE)
    expect(page.locator('[data-kind="Comparisons"] a').first).to_contain_text(HOSTILE)
    for query, message in ("(zzz[", "Nothing has “(zzz[”"), ("*?", "Type letters"), ("a" * 201, "at most 200"):
        field.fill(query)
        expect(status).to_contain_text(message)
        expect(page.locator("#finder a")).to_have_count(0)
