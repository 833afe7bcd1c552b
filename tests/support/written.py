"""The site's pages as their templates write them, which is much faster than a build."""

from enginebench.recipe.root import PACKAGED
from enginebench.report.pages import write_pages
from enginebench.report.render import Bulk
from enginebench.report.site import Site
from tests.support.synthetic import save


def written_pages(root, runs, address=None):
    """The folder of the Markdown pages and the feed, for a repository with these runs."""
    site = Site.gather(root, save(root.results, runs), None, address=address)
    folder = root.path / "pages"
    (folder / "assets").mkdir(parents=True)
    bulk = Bulk(root.path / "bulk")
    write_pages(site, [PACKAGED / "site/pages"], [], folder, bulk)
    bulk.put_back(folder.rglob("*.md"))
    return folder
