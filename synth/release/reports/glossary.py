"""The terms that a reader may not know, so that each is explained where it first appears."""

import re
from collections.abc import Iterable, Iterator

TERMS = {
    ("Differential privacy", r"ifferential(ly)? priva"): "a mathematical guarantee, kept by adding "
    "random noise to everything that is learned.",
    ("Epsilon", r"[Ee]psilon"): "a bound on how far one person's data can sway the result. A "
    "smaller one protects more, and adds more noise. Each fit on the same people spends more.",
    ("Fit", r"release's fit|another fit"): "one training of a model on the real rows.",
    ("Spec", r"\b[Tt]he spec\b"): "the publisher's settings.",
    ("Delta", r"\bdelta \d"): "the small chance that epsilon's bound does not hold.",
    ("Rho", r"\brho\b"): "the same cost as epsilon, in a unit that adds up from fit to fit.",
    ("Held-out rows", r"[Hh]eld[- ]out|\bholdout"): "real rows that the model never saw. They "
    "show what perfect synthetic rows would score, though with more noise, as they are fewer.",
    ("Training rows", r"[Tt]raining rows?\b"): "the real rows that the model learned from.",
    ("Family", r"\b[Ff]amil(y|ies)\b"): "all of one person's rows together, in every table and "
    "with the items of their lists.",
    ("Table rows.NAME", r"\brows\.\w"): "the items of the list NAME, which are learned as a table "
    "of their own. The table named rows has the other columns.",
    ("Parts of a field", r"\w#\d| \(is (null|JSON \w+)\)"): "a field that holds values of several "
    "kinds is learned as a column for each, such as NAME#2 or NAME (is null).",
    ("Error", r"(shape|pair|mean) error|[Ee]rror of a"): "the share of rows that would have to "
    "change for the distribution to match the real one. 0 is best.",
    ("Dependence", r"\b[Dd]ependence\b"): "how strongly columns, or rows, go together.",
    ("AUC", r"\bAUC\b"): "how well a test tells two groups apart: 0.5 is guessing, and 1 is "
    "always right.",
    ("Detection", r"\b[Dd]etection\b"): "whether a classifier can tell these rows from real ones.",
    ("Efficacy", r"\b[Ee]fficacy\b"): "how well models that are trained on these rows predict the "
    "target column of real rows. More is better.",
    ("F1", r"\bF1\b"): "a score for predicting a class, from 0 to 1 for no mistakes. Macro F1 is "
    "its mean over the classes.",
    ("R²", r"\bR[²2](?!\w)"): "a score for predicting a number: 0 for always guessing its mean, "
    "and 1 for no mistakes.",
    ("Lsyn", r"\bLsyn\b"): "how likely these rows are under a simple model of the real ones. It "
    "should be near its baseline.",
    ("Ltest", r"\bLtest\b"): "how likely real rows are under a simple model of these ones. It "
    "falls if kinds of rows are missing.",
    ("Silhouette", r"\bsilhouette\b"): "how well clusters that are found in these rows separate "
    "real ones, from -1 to 1.",
    ("Clear effects", r"Clear effects"): "the columns that a regression on real rows finds to "
    "matter for the target.",
    ("Near copy", r"\b[Nn]ear cop(y|ies)\b"): "a row that is three times nearer to one real row "
    "than to any other.",
    ("Closer to train", r"Closer to train"): "the share of rows that lie nearer to a training row "
    "than to a held-out one. Half is ideal.",
    ("Membership", r"\b[Mm]embership\b"): "whether someone who knows a person's record can tell "
    "that it was in the data.",
    ("Density ratio", r"density ratio"): "a test of whether synthetic rows crowd around a record "
    "more than real ones do.",
    ("Singling out", r"\b[Ss]ingling out"): "whether a description of one synthetic row picks out "
    "exactly one real person.",
    ("Tails", r"\btails\b"): "a column's highest and lowest values.",
    ("Predictability", r"\bpredictability\b"): "how well a column follows from all the others.",
}  # fmt: skip


def first_uses(texts: Iterable[str]) -> Iterator[dict[str, str]]:
    """For each text, the terms that it is the first to use, with their meanings."""
    left = dict(TERMS)
    for text in texts:
        found = [key for key in left if re.search(key[1], text)]
        yield {key[0]: left.pop(key) for key in found}


def terms_in(text: str) -> list[str]:
    return [f"{term}: {meaning}" for term, meaning in next(first_uses([text])).items()]
