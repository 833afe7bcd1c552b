"""One source's comparisons in a file. The headline figures and the cache have the same shape."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict, model_validator

from enginebench.compare.public.comparisons import Credit, PublicComparison


class ComparisonFile(BaseModel):
    """The credit is written once, at the top, and holds for every comparison."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    credit: Credit
    comparisons: list[PublicComparison]

    @model_validator(mode="before")
    @classmethod
    def _credit_each(cls, data: Any) -> Any:
        if not isinstance(data, dict) or not isinstance(entries := data.get("comparisons"), list):
            return data
        credited = [entry | {"credit": data.get("credit")} if isinstance(entry, dict) else entry for entry in entries]
        return data | {"comparisons": credited}

    @model_validator(mode="after")
    def _fastest_first(self) -> Self:
        for comparison in self.comparisons:
            for load in comparison.loads:
                figures = [result.output_tok_s for result in load.results]
                if figures != sorted(figures, reverse=True):
                    raise ValueError(f"{comparison.id} at {load.load}: list the fastest result first.")
        return self

    def as_data(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_defaults=True, exclude={"comparisons": {"__all__": {"credit"}}})
