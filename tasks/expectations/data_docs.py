"""Great Expectations' results as one page that loads nothing from the web."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from great_expectations import __version__
from great_expectations.core import ExpectationSuiteValidationResult, RunIdentifier
from great_expectations.render.renderer import ValidationResultsPageRenderer
from great_expectations.render.view import DefaultJinjaPageView

# It keeps the templates that it has compiled.
_VIEW = DefaultJinjaPageView(custom_views_directory=Path(__file__).parent)


def data_docs(name: str, results: Sequence[Any]) -> str:
    passed = sum(bool(result.success) for result in results)
    suite = ExpectationSuiteValidationResult(
        success=passed == len(results),
        results=list(results),
        suite_name=name,
        statistics={
            "evaluated_expectations": len(results),
            "successful_expectations": passed,
            "unsuccessful_expectations": len(results) - passed,
            "success_percent": 100 * passed / len(results),
        },
        meta={
            "run_id": RunIdentifier(name),
            "expectation_suite_name": name,
            "batch_spec": {"data_asset_name": name},
            "great_expectations_version": __version__,
        },
    )
    return _VIEW.render(ValidationResultsPageRenderer().render(suite), template="data_docs.j2")
