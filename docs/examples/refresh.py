"""Run the examples of the manual's pages, and write their output into the pages.

    python docs/examples/refresh.py [PAGE.md ...]

Each page runs in a new folder that holds make_data.py's tables. A block with a `title` is saved
under that name. A `console` block's `$` lines are run by the shell, and a `pycon` block's `>>>`
lines by Python. A command that fails leaves its page as it was.
"""

import contextlib
import doctest
import io
import os
import re
import runpy
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
BLOCK = re.compile(r'^(```(\w+)(?: title="(.+?)")?\n)(.*?)^```$', re.MULTILINE | re.DOTALL)
SHELL = {"COLUMNS": "100", "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}


def run_shell(block: str) -> str:
    transcript = ""
    for command in re.findall(r"^\$ (.*)", block, re.MULTILINE):
        done = subprocess.run(
            ["bash", "-c", f"exec 2>&1; {command}"],
            env=os.environ | SHELL,
            stdout=subprocess.PIPE,
            text=True,
        )
        if done.returncode:
            raise RuntimeError(f"`{command}` exited {done.returncode}:\n{done.stdout}")
        transcript += f"$ {command}\n{done.stdout}"
    return transcript


def run_python(block: str, names: dict) -> str:
    with contextlib.redirect_stdout(io.StringIO()) as transcript:
        for example in doctest.DocTestParser().get_examples(block):
            print(">>>", example.source.rstrip().replace("\n", "\n... "))
            exec(compile(example.source, "<example>", "single"), names)
    return transcript.getvalue()


def refreshed(text: str) -> str:
    names: dict = {}

    def run(match: re.Match) -> str:
        fence, language, title, block = match.groups()
        if title:
            Path(title).write_text(block)
        if language not in ("console", "pycon"):
            return match[0]
        output = run_shell(block) if language == "console" else run_python(block, names)
        output = re.sub(f"(file://)?{re.escape(str(Path.cwd()))}/", "", output)
        return fence + re.sub(r" +$", "", output, flags=re.MULTILINE) + "```"

    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        runpy.run_path(str(HERE / "make_data.py"), run_name="__main__")
        return BLOCK.sub(run, text)


if __name__ == "__main__":
    for page in map(Path, sys.argv[1:] or sorted(HERE.parent.rglob("*.md"))):
        print(page, flush=True)
        page.write_text(refreshed(page.read_text()))
