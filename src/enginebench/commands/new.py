"""`new`: writing a new recipe into the repository."""

import shutil
from collections.abc import Sequence

from enginebench.checks.loading import load_draft
from enginebench.checks.recipe import check_recipe
from enginebench.checks.scaffold import scaffold
from enginebench.commands.context import Context
from enginebench.errors import BadInput, Problem
from enginebench.files import write_atomically
from enginebench.recipe.root import Root, inside


def own_repository(context: Context) -> Root:
    """The repository that takes new files. The packaged recipes are not the user's to change, so they are copied."""
    root, folder = context.root, context.root.workspace / "recipes"
    if root.path == root.workspace:
        return root
    if folder.exists():
        raise BadInput(f"{folder}: is not an enginebench folder, as it has no runs/. Work in another folder.")
    try:
        shutil.copytree(root.recipes, folder)
    except OSError:
        shutil.rmtree(folder, ignore_errors=True)  # Later commands would take half a copy for the recipes.
        raise
    context.say(f"Copied the packaged recipes to {folder}, which commands in this folder now use.")
    return Root(root.workspace, root.workspace)


def create_recipe(
    context: Context, model: str, hardware: str, engine: str, workloads: Sequence[str], variant: str | None
) -> tuple[str, list[Problem]]:
    """The new recipe's id, and what `check` finds in it."""
    root = context.root
    recipe_id, text = scaffold(root, model, hardware, engine, workloads, variant)
    if recipe_id in root.recipe_ids():
        raise BadInput(f"The recipe {recipe_id} exists. Edit it, or name another with --variant.")
    problems = check_recipe(root, load_draft(root, recipe_id, text))
    path = inside(own_repository(context).recipes, f"runs/{recipe_id}.yaml")
    write_atomically(path, text)
    context.say(f"Wrote {path}")
    return recipe_id, problems
