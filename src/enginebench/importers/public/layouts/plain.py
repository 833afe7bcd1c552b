"""Any file that `enginebench import` reads. The source's rules give the labels that it lacks."""

import re
from collections.abc import Iterator

from enginebench.importers.public.labels import ResultLabels
from enginebench.importers.public.layouts import PublicFile, SourceResult, results_in


def read(file: PublicFile) -> Iterator[SourceResult]:
    for result in results_in(file.text):
        subject = result.subject
        is_repository = re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", subject.model or "")
        labels = ResultLabels(
            engine=subject.engine,
            version=subject.engine_version,
            weights=subject.model if is_repository else None,
            precision=subject.weight_format,
            card=subject.hardware,
        )
        yield SourceResult(result, labels)
