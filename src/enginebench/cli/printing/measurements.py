"""What `run` and `demo` print when they have measured."""

from typing import TYPE_CHECKING

from enginebench.cli.common import say

if TYPE_CHECKING:
    from enginebench.results.batches import Measurement


def report_measurements(measurements: "list[Measurement]") -> bool:
    """Prints the summary, and returns whether every point is fine."""
    from enginebench.compare.text import summary
    from enginebench.measure.batch import succeeded

    say("")
    print(summary(measurements) if measurements else "Nothing was measured.")
    return succeeded(measurements)
