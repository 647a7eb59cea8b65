"""What scoring finds. Nothing here holds a cell value, a category's name included."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

from synth.spec.columns import Role


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Figure(Record):
    value: float
    real: float | None = None
    """The same figure for real rows."""
    chance: float | None = None
    """For a figure in which 1 is worst: the most that fresh real rows score by sampling noise."""
    interval: tuple[float, float] | None = None
    """The value's 95% interval."""

    def allowing(self, share: float) -> "Figure":
        """With so much more put down to chance."""
        return self.model_copy(update={"chance": min(1.0, (self.chance or 0.0) + share)})

    @property
    def excess(self) -> float:
        """How far the value has gone from chance towards 1. A tolerance is a limit on this."""
        chance = self.chance or 0.0
        return (self.value - chance) / max(1 - chance, 1e-9)


class ColumnScore(Record):
    """One column's figures. One that does not apply to the column is None."""

    name: str
    role: Role
    shape: Figure
    """Kolmogorov-Smirnov or total-variation distance; for a made-up column, of its null share."""
    lost_nulls: Figure | None = None
    """The share of the expected nulls that is missing."""
    lost_category: Figure | None = None
    """The same, for the category that falls shortest."""
    lost_variety: Figure | None = None
    """The same, for the rows that differ from the most common value."""
    lost_dependence: Figure | None = None
    """For a column that depends strongly on another, the share of its dependence that is gone."""
    lost_predictability: Figure | None = None
    """The share that is gone of what the other columns together tell of it."""
    mean: Figure | None = None
    """For a number or time: gap / (gap + mean deviation), where the gap is that between means."""
    tails: Figure | None = None
    """For a number or time, the share of its worst tail that is missing or too many."""
    emptied: Figure | None = None
    """The share of cells that are null, NaN, blank or "(other)"."""
    unparsed: Figure | None = None
    """For a made-up column, the share of values that lack the form of the real ones."""
    grouping: Figure | None = None
    """For a made-up id that repeats, how far the number of rows that share a value is off."""
    real_values: Figure | None = None
    """For a learned column: of the values that one person alone holds, the share that come out."""
    own_values: Figure | None = None
    """The share of its values that stand for one real person or household, and that come out."""
    repeated: Figure | None = None
    """For a key, the share of values that repeat an earlier one."""
    replayed: Figure | None = None
    """For a made-up column, the share of values that are rare training values."""
    rare_runs: Figure | None = None
    """For free text, the share of training texts of which a rare word or run comes out."""
    lost_link: Figure | None = None
    """For free text, the share that is gone of what it tells of its row."""
    inference: Figure | None = None
    """For a sensitive column, how often a training row's value is guessed (real: a holdout's)."""


class ContentScore(Record):
    """A column of JSON, as its cells are written. A flat table has no name."""

    table: str | None
    name: str
    copied: Figure | None
    """The share of train's rare keys and strings that come out."""
    invalid: Figure | None
    """The share of cells that are not valid JSON."""


class GroupScore(Record):
    """A figure of several columns together. `words` say what holds between them."""

    columns: list[str]
    figure: Figure
    words: str = ""


Kind = Literal[
    "broken keys",
    "broken rule",
    "backward steps",
    "broken link",
    "shape",
    "second parent",
    "lost dependence",
]


class LinkScore(Record):
    """A figure that reaches beyond one row of `table`, in which 1 is worst."""

    kind: Kind
    name: str
    table: str
    columns: list[str] = []
    words: str = ""
    figure: Figure


class PairScore(Record):
    left: str
    right: str
    error: float
    """Total-variation distance from train, over at most 11 bins a column."""
    association: float
    """Cramer's V in the synthetic rows."""
    real_association: float


class Fidelity(Record):
    shape: Figure
    """The mean over the modelled columns."""
    pairs: Figure | None = None
    lost_dependence: Figure | None = None
    """The share of all dependence between columns that is gone: 1 for shuffled columns."""
    detection: Figure
    """AUC of boosted trees that tell the rows from the holdout."""


class Likelihood(Record):
    """In nats a row, under Chow-Liu densities over binned columns."""

    lsyn: Figure
    ltest: Figure


class Efficacy(Record):
    """Models trained on synthetic rows (real: on train) and scored on the holdout."""

    target: str
    metric: Literal["f1", "macro_f1", "r2"]
    mean: Figure
    models: dict[str, Figure]
    auc: Figure | None = None
    """Of the boosted trees, for a binary target."""
    clustering: Figure | None = None
    """Silhouette of real rows under centroids found in the synthetic rows, for a class target."""


Fate = Literal["kept", "lost", "reversed", "invented", "unclear"]


class Effect(Record):
    """One term of a regression. A category is named by its place by frequency in train, from 0."""

    column: str
    kind: Literal["number", "null", "level"]
    level: int | None = None
    """It is set against level 0."""
    outcome: int | None = None
    """For a class target, the class whose odds against the class `base` are modelled."""
    base: int | None = None
    value: float
    """In log odds, or in the target's standard deviations. A number's is for one of its own."""
    z: float
    real: float
    real_z: float
    fate: Fate


class Effects(Record):
    """The same regression of the target, fitted on train and on the synthetic rows."""

    target: str
    terms: int
    effects: list[Effect]
    """Those that are clear in train, clearest first, and then the invented ones."""
    kept: Figure | None = None
    """The share of the clear effects that is significant with the same sign; None if none is."""
    expected: float | None = None
    """The share that as many fresh real rows would be expected to keep."""
    size: float | None = None
    """The median clear effect's size, as a share of its real one."""

    def count(self, *fates: Fate) -> int:
        return sum(effect.fate in fates for effect in self.effects)

    @property
    def clear(self) -> int:
        return self.count("kept", "lost", "reversed")

    def figures(self) -> dict[str, Figure]:
        plain = {"clear": self.clear, "invented": self.count("invented")}
        known = plain | {"expected": self.expected, "size": self.size}
        figures = {name: Figure(value=one) for name, one in known.items() if one is not None}
        return figures | ({"kept": self.kept} if self.kept else {})


class Membership(Record):
    """An attack that tells training rows from holdout rows. `real` is what guessing scores."""

    auc: Figure
    tpr: Figure
    """The true-positive rate at a false-positive rate of 1%."""
    outlier_auc: Figure
    outlier_tpr: Figure


class Privacy(Record):
    exact_copies: Figure
    """The share of rows that equal a training row."""
    unique_copies: Figure
    """The share that equal a training row which no other real row equals."""
    near_copies: Figure
    """The share that lie three times nearer to one training row than to any other."""
    favoured_people: Figure | None = None
    """Where synthetic rows far outnumber real ones: the share of people who are met more closely
    than synthetic rows meet each other, or of rows that lie beside one person."""
    closer_to_train: Figure
    """The share that lie nearer to train than to a holdout of the same size."""
    membership_distance: Membership
    membership_density: Membership
    singling_out: Figure | None = None
    """How often a description that fits one synthetic row fits one training row. For real rows,
    how often one that fits one training row fits one held-out row."""
    singling_out_control: float | None = None
    """How often the synthetic rows' descriptions fit one held-out row. Chance follows it."""
    repeated_records: list[GroupScore] = []
    """The share of rows that repeat a record which one person repeats in the source."""


class Difference(Record):
    """The attacks on only the rows that a release adds to the one before."""

    copies: Figure
    near_copies: Figure
    membership: Figure
    """The AUC of the stronger attack."""
    newcomers: Figure | None = None
    """The same, among the people who joined or changed, if enough of them are held out."""


class Rows(Record):
    train: int
    holdout: int
    synthetic: int


class Score(Record):
    """One line of a summary table."""

    name: str
    value: float | None
    real: float | None

    @property
    def baseline(self) -> str:
        """What `real` is the score of."""
        if self.name.startswith(("Membership", "Closer")):
            return "guessing"
        if self.name.startswith(("Efficacy", "Clustering", "Detection")):
            return "training rows"
        return "held-out rows"
