"""Prices, and what follows from them."""

from collections.abc import Iterable, Mapping, Sequence

from enginebench.errors import BadInput
from enginebench.results.schema import Run
from enginebench.text.numbers import parse_number

HOURS_PER_MONTH = 730
ANY_DEVICE = "*"
PRICE_ABOVE, PRICE_BELOW = 0, 1_000_000  # The limits of a price that a user gives, on the site too.

Prices = Mapping[str, float]  # US dollars an hour for one device. `cpu` is the whole machine.


def usd_per_mtok(usd_per_hour: float, output_tok_s: float) -> float:
    return usd_per_hour / (output_tok_s * 3600) * 1e6


def devices(gpus: Sequence[str] | None) -> Sequence[str]:
    """The devices that are paid for: the GPUs, or `cpu` without any. Empty where the hardware is unknown."""
    return () if gpus is None else gpus or ("cpu",)


def paid_devices(run: Run) -> Sequence[str]:
    """The devices whose prices give the run's cost. A tool that times a model with no server gives no cost."""
    return () if run.source and not run.source.serving else devices(run.subject.gpus)


def hourly_price(used: Sequence[str], prices: Prices) -> float | None:
    """The price of all the devices together. It is unknown unless each has one."""
    known = [price for device in used if (price := prices.get(device, prices.get(ANY_DEVICE))) is not None]
    return sum(known) if used and len(known) == len(used) else None


def parse_price(text: str) -> float | None:
    """The price that a user wrote, or None if it is none. Its twin is in site/assets/prices.js."""
    try:
        price = parse_number(text.strip().removeprefix("$"))
    except ValueError:
        return None
    return price if PRICE_ABOVE < price < PRICE_BELOW else None


def with_given(listed: Prices, options: Iterable[str]) -> Prices:
    """`--price 2.5` replaces every listed price, and `--price h100=2.5` one of them."""
    given = {}
    for option in options:
        device, _, amount = option.rpartition("=")
        if (price := parse_price(amount)) is None:
            raise BadInput(f"--price {option}: is not a price. Give dollars per GPU-hour, as 2.60 or h100=2.60.")
        given[device.strip().lower() or ANY_DEVICE] = price
    return given if ANY_DEVICE in given else {**listed, **given}
