"""Every question that the gate asks, with the spec key that limits it and its usual remedy."""

from enum import Flag, StrEnum, auto
from typing import Self

from synth.spec.gate import Key

TRAIN_MORE = "Train for longer (--max-minutes, --epochs), or try another --model."
TRAIN_FAMILIES = "Train for longer (--max-minutes, --epochs, or the option steps)."
CHECK_ROLE = "Check the column's role (synth init), or train for longer."
TRAIN_LESS = (
    "The rows follow the training rows too closely: train for fewer --epochs, or on more rows."
)
CHECK_FAKE = (
    "The made-up values differ in kind from the real ones. Check the column's role and fake."
)


class Topic(StrEnum):
    """What a group of checks looks for. The pages give each topic one line."""

    COPIES = auto()
    VALUES = auto()
    MEMBERSHIP = auto()
    AUDIT = auto()
    INFERENCE = auto()
    EVIDENCE = auto()
    """Too little real data to protect, or to test the rows against."""
    ACCURACY = auto()

    @property
    def is_leak(self) -> bool:
        return self not in (Topic.EVIDENCE, Topic.ACCURACY)


class Waiver(Flag):
    """Why a failed check only warns. None applies to a limit that the spec sets."""

    NONE = 0
    ADVICE = auto()
    WEAKER_MODEL = auto()
    NO_RELATIONS = auto()
    NOISE = auto()
    """Under differential privacy, the budget decides how much dependence can be kept."""


class Question(StrEnum):
    """Its value is the check's name. In `asks`, {} stands for the check's columns."""

    topic: Topic
    key: Key | None
    asks: str
    remedy: str
    waivers: Waiver

    def __new__(
        cls,
        name: str,
        topic: Topic = Topic.ACCURACY,
        key: Key | None = None,
        asks: str = "",
        remedy: str = "",
        waivers: Waiver = Waiver.NONE,
    ) -> Self:
        self = str.__new__(cls, name)
        self._value_ = name
        self.topic, self.key, self.asks = topic, key, asks
        self.remedy, self.waivers = remedy, waivers
        return self

    # fmt: off
    COPIED_ROWS = (
        "copied rows", Topic.COPIES, Key.COPIES, "Is anyone's row copied?", TRAIN_LESS)
    NEAR_COPIES = (
        "near copies", Topic.COPIES, Key.NEAR_COPIES, "Is anyone's row nearly copied?", TRAIN_LESS)
    REPEATED_RECORDS = (
        "repeated records", Topic.COPIES, Key.REPEATED_RECORDS,
        "Does one person's record come out again and again?",
        "One person's record comes out again and again. Name the person with --person.")
    COPIED_COLUMNS = (
        "copied columns", Topic.COPIES, Key.IDENTIFIED, "Are a few columns copied together?",
        "Together these columns tell people apart, and their real combinations come out. Drop one, "
        "make it coarser, or train for fewer --epochs.")
    REPLAYED_VALUES = (
        "replayed values", Topic.VALUES, Key.REPLAYED, "Does {} hold real values?",
        "Its values must be made up, never taken from the source.")
    COPIED_CONTENTS = (
        "copied JSON", Topic.VALUES, Key.REPLAYED,
        "Does the JSON in {} hold rare real keys or strings?",
        "What few people have must be made up or left out, inside a document too.")
    REAL_VALUES = (
        "real values", Topic.VALUES, Key.IDENTIFIED,
        "Does a learned column hold real one-off values?",
        "Values that only one person holds come out. If they are ids, give it the role key.")
    PERSONAL_VALUES = (
        "personal values", Topic.VALUES, Key.IDENTIFIED,
        "Does a column hold values that stand for one real person or household?",
        "Each of its values seems to stand for one person or household, and real ones come out. "
        "Make it up with the role text, drop it, or mark it public: true if it is no secret.")
    RARE_RUNS = (
        "rare words", Topic.VALUES, Key.REPLAYED,
        "Does the text of {} hold words or phrases that only a few real people wrote?",
        "Rare real words or phrases come out. Name the person with --person, raise "
        "protection.min_rows, or make the column blank.")
    MEMBERSHIP_BY_DISTANCE = (
        "membership by distance", Topic.MEMBERSHIP, Key.ATTACK,
        "Can the quick test by distance tell who was in the data?", TRAIN_LESS)
    MEMBERSHIP_BY_DENSITY = (
        "membership by density ratio", Topic.MEMBERSHIP, Key.ATTACK,
        "Can the quick test by density ratio tell who was in the data?", TRAIN_LESS)
    SINGLING_OUT = (
        "singling out", Topic.MEMBERSHIP, Key.ATTACK, "Can the rows single someone out?",
        TRAIN_LESS)
    AUDIT = (
        "membership audit", Topic.AUDIT, Key.ATTACK,
        "Can the strong test tell who was in the data?",
        "The rows tell who was in the source. Train for fewer --epochs, or set --epsilon.")
    INFERENCE = (
        "attribute inference", Topic.INFERENCE, Key.ATTACK, "Do the rows give away someone's {}?",
        TRAIN_LESS)
    COPIED_FAMILIES = (
        "copied families", Topic.COPIES, Key.COPIES, "Is anyone's family of rows copied?",
        TRAIN_LESS)
    NEAR_FAMILIES = (
        "nearly copied families", Topic.COPIES, Key.NEAR_COPIES,
        "Is anyone's family of rows nearly copied?", TRAIN_LESS)
    FAMILY_BY_DISTANCE = (
        "family membership by distance", Topic.MEMBERSHIP, Key.ATTACK,
        "Can the quick test by distance tell whose family was in the data?", TRAIN_LESS)
    FAMILY_BY_DENSITY = (
        "family membership by density", Topic.MEMBERSHIP, Key.ATTACK,
        "Can the quick test by density ratio tell whose family was in the data?", TRAIN_LESS)
    ADDED_COPIES = (
        "copies among the added rows", Topic.COPIES, Key.COPIES,
        "Do the added rows copy anyone's?", TRAIN_LESS)
    ADDED_NEAR_COPIES = (
        "near copies among the added rows", Topic.COPIES, Key.NEAR_COPIES,
        "Do the added rows nearly copy anyone's?", TRAIN_LESS)
    ADDED_MEMBERSHIP = (
        "membership by the added rows", Topic.MEMBERSHIP, Key.ATTACK,
        "Can the added rows tell who was in the data?", TRAIN_LESS)
    NEWCOMERS = (
        "newcomers by the added rows", Topic.MEMBERSHIP, Key.ATTACK,
        "Can the added rows tell who joined or changed since the last release?", TRAIN_LESS)

    SOURCE_ROWS = (
        "source rows", Topic.EVIDENCE, Key.MIN_ROWS, "Has the source too few rows to protect?",
        "The source has too few rows to protect. Use a larger one.")
    MISSING_SCORE = (
        "all scores", Topic.EVIDENCE, None, "Could a score not be computed?",
        "Score a table that has a column to release.")
    SHARED_HOLDOUT = (
        "shared holdout", Topic.EVIDENCE, None, "Are the holdout's people in train too?",
        "This share of the holdout is of people in train, and shows no leak. Split by person.",
        Waiver.ADVICE)

    EXPECTATION = (
        "expectation", Topic.ACCURACY, None, "Do the rows fail an expectation?",
        "Check those columns' roles and expectations.")
    MEAN_SHAPE = (
        "mean shape error", Topic.ACCURACY, Key.MEAN_ERROR,
        "Are the columns' distributions off, on average?", TRAIN_MORE)
    DEPENDENCE = (
        "lost dependence", Topic.ACCURACY, Key.DEPENDENCE_LOSS,
        "Is the dependence between columns lost?", TRAIN_MORE, Waiver.NOISE)
    DETECTION = (
        "detection", Topic.ACCURACY, Key.DETECTION,
        "Can a classifier tell the rows from real ones?", TRAIN_MORE)
    EFFICACY = (
        "efficacy", Topic.ACCURACY, Key.EFFICACY_LOSS,
        "Do models that are trained on the rows predict the target worse?", TRAIN_MORE)
    BROKEN_RELATION = (
        "broken relation", Topic.ACCURACY, Key.BROKEN, "Do rows break a relation between {}?",
        "Leave `relations` on, or state it under `rules`.",
        Waiver.WEAKER_MODEL | Waiver.NO_RELATIONS)
    REGRESSION = (
        "regression", Topic.ACCURACY, Key.REGRESSION, "Are the rows worse than the live release's?",
        "The live release is clearly better, and the source has not drifted. Undo the change of "
        "model or options, or run once with --accept-changes.", Waiver.WEAKER_MODEL)
    REPEATED_KEYS = (
        "repeated keys", Topic.ACCURACY, None, "Does the key {} repeat?",
        "Ask for fewer rows, or widen its type.")
    SHAPE = (
        "shape error", Topic.ACCURACY, Key.COLUMN_ERROR, "Is the distribution of {} off?",
        CHECK_ROLE)
    LOST_NULLS = (
        "lost nulls", Topic.ACCURACY, Key.COLUMN_LOSS, "Has {} lost its nulls?", TRAIN_MORE)
    LOST_CATEGORY = (
        "lost category", Topic.ACCURACY, Key.COLUMN_LOSS, "Has {} lost a category?", TRAIN_MORE)
    LOST_VARIETY = (
        "lost variety", Topic.ACCURACY, Key.COLUMN_LOSS, "Is {} nearly always one value?",
        TRAIN_MORE)
    COLUMN_DEPENDENCE = (
        "lost dependence of a column", Topic.ACCURACY, Key.COLUMN_LOSS,
        "Has {} lost its dependence on another column?", TRAIN_MORE, Waiver.NOISE)
    TEXT_LINK = (
        "lost link of a text", Topic.ACCURACY, Key.DEPENDENCE_LOSS,
        "Has the text of {} lost its link to its row?",
        "The text no longer agrees with its row. Learn from more rows, or make the column blank.",
        Waiver.WEAKER_MODEL)
    LOST_PREDICTABILITY = (
        "lost predictability", Topic.ACCURACY, Key.PREDICTABILITY_LOSS,
        "Do the other columns no longer predict {}?", TRAIN_MORE,
        Waiver.NOISE | Waiver.WEAKER_MODEL)
    SUM = (
        "mean and sum", Topic.ACCURACY, Key.SUM_ERROR, "Are the mean and the sum of {} off?",
        CHECK_ROLE, Waiver.WEAKER_MODEL)
    TAILS = (
        "tails", Topic.ACCURACY, Key.TAIL_ERROR, "Has {} too few or too many extreme values?",
        CHECK_ROLE, Waiver.WEAKER_MODEL)
    EMPTIED = (
        "emptied column", Topic.ACCURACY, Key.EMPTIED, "Has {} too many empty cells?",
        'Too many cells are null, blank or "(other)". Check the column\'s role (synth init).',
        Waiver.WEAKER_MODEL)
    WITHHELD = (
        "withheld values", Topic.ACCURACY, None, "Does protection empty most of {}?",
        'Protection leaves this share of the cells null, blank or "(other)". If its values are no '
        "secret, mark the column public.", Waiver.ADVICE)
    UNPARSED = (
        "unparsed values", Topic.ACCURACY, Key.UNPARSED,
        "Do the made-up values of {} lack the real ones' form?", CHECK_FAKE, Waiver.WEAKER_MODEL)
    INVALID_JSON = (
        "invalid JSON", Topic.ACCURACY, None, "Does {} hold cells that are not valid JSON?",
        "Give the column the role json.")
    GROUP_SIZES = (
        "group sizes", Topic.ACCURACY, Key.GROUPING_ERROR,
        "Do too few or too many rows share a value of {}?", CHECK_FAKE, Waiver.WEAKER_MODEL)

    FAMILY_DETECTION = (
        "family detection", Topic.ACCURACY, Key.DETECTION,
        "Can a classifier tell the families from real ones?", TRAIN_FAMILIES)
    BROKEN_KEYS = (
        "broken keys", Topic.ACCURACY, None, "Does a key repeat, or point at no row?")
    BROKEN_RULE = (
        "broken rule", Topic.ACCURACY, None, "Do rows break a rule that reads their parent?")
    BACKWARD_STEPS = (
        "backward steps", Topic.ACCURACY, None, "Does {} fall from one row to the next?",
        "The order must never fall within a parent.")
    BROKEN_LINK = (
        "broken link", Topic.ACCURACY, Key.BROKEN, "Does {} break its relation to other rows?",
        "Leave `relations` on.", Waiver.NO_RELATIONS)
    LINK_SHAPE = (
        "shape of a link", Topic.ACCURACY, Key.COLUMN_ERROR,
        "Are the rows of {} spread otherwise than real ones?", TRAIN_FAMILIES)
    SECOND_PARENT = (
        "second parent", Topic.ACCURACY, Key.COLUMN_ERROR,
        "Do the parents of {} have too few or too many children?",
        "Protection flattens the largest parents. If the table is no secret, list it under "
        "`public`; else train for longer.")
    LINK_DEPENDENCE = (
        "lost dependence across rows", Topic.ACCURACY, Key.DEPENDENCE_LOSS,
        "Is a row's dependence on its parent, or on the row before, lost?", TRAIN_FAMILIES)

    UNKNOWN = "unknown"
    """For a check in an earlier release's verdict, whose name is none of these."""
    # fmt: on
