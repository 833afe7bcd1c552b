"""A profile as a table, and as a workload file. The file gets numbers and our own words, nothing else."""

from dataclasses import astuple

from enginebench.profile.summary import LoggedLoad, Profile
from enginebench.profile.traffic import Shape, Spread
from enginebench.recipe.workload import TEMPLATE_TOKENS, TURN_TEMPLATE_TOKENS, Conversation, Workload


def _spread(label: str, spread: Spread | None) -> str:
    """A row of the table. Its widths are fixed, since `profile` knows a workload file as its own by its exact text."""
    if spread is None:
        return f"{label:<24}{'unknown':>10}"
    mean, *ranks = astuple(spread)
    return f"{label:<24}{mean:>10,.{2 if mean < 100 else 0}f}" + "".join(f" {rank:>9,}" for rank in ranks)


def _size(shape: Shape) -> str:
    noun = "conversations" if shape.conversations > 1 else "conversation"
    return f"{shape.requests:,} requests" + (f" in {shape.conversations:,} {noun}" if shape.turns else "")


def _load(load: LoggedLoad) -> list[str]:
    if load.rate is None:
        return ["Arrival rate and peak concurrency: unknown"]
    busiest = f", and {load.peak_rate:g} in the busiest minute" if load.peak_rate else ""
    return [
        f"Arrival rate: {load.rate:g} requests/s over {load.span_s:,.1f} s{busiest}",
        f"Peak concurrency: {load.peak_concurrency}" + (" (estimated)" if load.peak_is_estimated else ""),
    ]


def summary(profile: Profile) -> list[str]:
    log, sample = profile.log, profile.sample
    lines = [f"{_size(log)}; the workload has {sample.requests:,} of the requests.", ""]
    lines.append(" " * 24 + "".join(f"{name:>10}" for name in ("mean", "p50", "p95", "p99", "max")))
    for name in ("input_tokens", "output_tokens", "turns"):
        lines.append(_spread(name.replace("_", " ").capitalize(), getattr(log, name)))
        if getattr(log, name) and sample.requests < log.requests:
            lines.append(_spread("  in the workload", getattr(sample, name)))
    share = "unknown" if log.prefix_share is None else f"{log.prefix_share:.1%}"
    if log.prefix_share is not None and sample.requests < log.requests:
        share += f" ({sample.prefix_share:.1%} in the workload)"
    levels = ", ".join(map(str, profile.workload.concurrency or ()))
    return [*lines, "", f"Prefix share: {share}", *_load(profile.load), f"Levels to test: {levels}"]


def context_needed(workload: Workload) -> str:
    """The context that `check` will ask of a recipe, with the reason where it is more than the longest request."""
    needed = workload.longest_request_tokens
    longest = max(
        sent + received
        for listed in workload.conversations or ()
        for sent, received in zip(listed.input_tokens, listed.output_tokens, strict=True)
    )
    if needed == longest:
        return f"Its longest request needs a context of {needed:,} tokens."
    return (
        f"Its longest request has {longest:,} tokens, but it needs a context of {needed:,}: a model's chat template "
        f"may lengthen a prompt to {TEMPLATE_TOKENS} tokens, and by {TURN_TEMPLATE_TOKENS} in each later turn."
    )


def _listed(conversation: Conversation) -> str:
    inputs, outputs = (
        lengths if len(lengths) > 1 else lengths[0]
        for lengths in (conversation.input_tokens, conversation.output_tokens)
    )
    share = f", prefix_share: {conversation.prefix_share:g}" if conversation.prefix_share else ""
    return f"    - {{input_tokens: {inputs}, output_tokens: {outputs}{share}}}"


def workload_file(name: str, profile: Profile) -> str:
    workload, load = profile.workload, profile.load
    rate = load.peak_rate or load.rate
    lines = [
        "# Written by `enginebench profile`. It holds lengths, and no text of the log.",
        "#",
        *(f"# {line}".rstrip() for line in summary(profile)),
        f"{name}:",
        f"  description: The lengths, turns and shared prefixes of {profile.log.requests:,} logged requests.",
        f"  concurrency: {workload.concurrency}" + (f"  # For an open loop instead, rate: {rate:g}" if rate else ""),
        f"  duration_s: {workload.duration_s:g}  # To send each conversation once, requests: {profile.sample.requests}",
        "  # target: {percentile: 99, ttft_ms: 500, tpot_ms: 60}",
        "  conversations:",
        *map(_listed, workload.conversations or ()),
    ]
    return "\n".join(lines) + "\n"
