import ast
import re
from pathlib import Path

from prefect_synth.tasks.runtime.wording import worded, worded_for_a_form

ROOT = Path(__file__).parents[2]
# The UI has nothing in their place.
IN_A_SHELL_ONLY = re.compile(
    r"`synth (deploy|init|budget|approve)[^`]*`?|prefect worker.*|--by|--artifacts-destination"
)


def sentences(path):
    nodes = list(ast.walk(ast.parse(path.read_text())))
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    return [n.value for n in nodes if isinstance(n, ast.Constant) and n not in docstrings]


def test_no_advice_that_a_form_can_meet_names_a_flag():
    shell = re.compile(r"(?<!\S)--[a-z]|`synth [a-z]")
    paths = [path for part in ("synth", "tasks", "flows") for path in (ROOT / part).rglob("*.py")]
    paths = [p for p in paths if "benchmark" not in p.parts and shell.search(p.read_text())]
    advice = [text for path in paths for text in sentences(path) if shell.search(str(text))]
    assert len(advice) > 5
    with worded_for_a_form():
        assert [
            text for text in advice if shell.search(IN_A_SHELL_ONLY.sub("", worded(text)))
        ] == []


def test_a_shell_keeps_its_flags_and_a_column_its_name():
    advice = "'--fresh' and 'a --person' are new. Run with --fresh."
    assert worded(advice) == advice
    with worded_for_a_form():
        assert worded(advice) == advice.replace("--fresh.", "Fresh in the release's form.")
