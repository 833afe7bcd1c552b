"""Runs in SkyPilot's environment. Reads requests as JSON, and prints what SkyPilot makes of each.

A request is a task's text with the variables to give it, or the words of a `sky` command. Nothing is launched.
"""

import json
import os
import sys

import click
import yaml


def forbid_reaching_out(event, arguments):
    """Ends the process, since SkyPilot would catch an exception and go on."""
    starts_server = event == "subprocess.Popen" and "sky.server" in str(arguments)
    if starts_server or event in ("socket.connect", "socket.getaddrinfo"):
        print(f"SkyPilot tried {event} with {arguments}", file=sys.stderr, flush=True)
        os._exit(1)


sys.addaudithook(forbid_reaching_out)

import sky  # noqa: E402
from sky.client.cli.command import cli  # noqa: E402


def load(text, variables):
    task = sky.Task.from_yaml_config(yaml.safe_load(text), env_overrides=list(variables.items()))
    task.validate()
    [resources] = task.resources
    mounts = {path: [storage.source, storage.mode.value] for path, storage in task.storage_mounts.items()}
    return {
        "accelerators": resources.accelerators,
        "max_hourly_cost": resources.max_hourly_cost,
        "autostop": resources.autostop_config.to_yaml_config(),
        "hooks": resources.hooks,
        "mounts": mounts,
    }


def parse(words):
    cli.commands[words[0]].make_context(words[0], words[1:])
    return {}


def answer(request):
    try:
        return parse(request["words"]) if "words" in request else load(request["text"], request["variables"])
    except (ValueError, click.UsageError) as error:
        return {"refused": str(error)}


print(json.dumps({name: answer(request) for name, request in json.load(sys.stdin).items()}))
