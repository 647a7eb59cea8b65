"""Every question that the gate asks, with the spec key that limits it and its remedies."""

from enum import Flag, StrEnum, auto
from typing import Self

from synth.gate import remedies as fix
from synth.gate.remedies import CLOSER, FURTHER, Remedy, by_hand
from synth.spec.gate import Key

IN_THE_SOURCE = "All or nearly all real rows keep this: {}."
MUST_HOLD = "It must hold that {}."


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
    KEYS = auto()
    EFFICACY = auto()
    DETECTION = auto()
    REGRESSION = auto()

    @property
    def is_quality(self) -> bool:
        scores = (Topic.EFFICACY, Topic.DETECTION, Topic.REGRESSION)
        return self in (Topic.ACCURACY, Topic.KEYS, *scores)

    @property
    def is_leak(self) -> bool:
        return not self.is_quality and self is not Topic.EVIDENCE


class Waiver(Flag):
    """Why a failed check only warns. None applies to a limit that the spec sets."""

    NONE = 0
    ADVICE = auto()
    WEAKER_MODEL = auto()
    NO_RELATIONS = auto()
    NOISE = auto()
    """Under differential privacy, the budget decides how much dependence can be kept."""


class Question(StrEnum):
    """Its value is the check's name. In `asks`, {} stands for the check's columns. `finding` says
    what a failure means where the name does not, and there {} stands for what it is `about`."""

    topic: Topic
    key: Key | None
    asks: str
    remedies: tuple[Remedy, ...]
    finding: str
    waivers: Waiver

    def __new__(
        cls,
        name: str,
        topic: Topic = Topic.ACCURACY,
        key: Key | None = None,
        asks: str = "",
        remedies: tuple[Remedy, ...] = (),
        finding: str = "",
        waivers: Waiver = Waiver.NONE,
    ) -> Self:
        self = str.__new__(cls, name)
        self._value_ = name
        self.topic, self.key, self.asks = topic, key, asks
        self.remedies, self.finding, self.waivers = remedies, finding, waivers
        return self

    # fmt: off
    COPIED_ROWS = (
        "copied rows", Topic.COPIES, Key.COPIES, "Is anyone's row copied?", FURTHER)
    NEAR_COPIES = (
        "near copies", Topic.COPIES, Key.NEAR_COPIES, "Is anyone's row nearly copied?", FURTHER)
    FAVOURED_PEOPLE = (
        "copies of a few people", Topic.COPIES, Key.COPIES,
        "Among so many rows, do a few people's come out?", FURTHER)
    REPEATED_RECORDS = (
        "repeated records", Topic.COPIES, Key.REPEATED_RECORDS,
        "Does one person's record come out again and again?",
        fix.ONE_PERSON, "One person's record comes out again and again.")
    COPIED_COLUMNS = (
        "copied columns", Topic.COPIES, Key.IDENTIFIED, "Are a few columns copied together?",
        fix.FEWER_COLUMNS,
        "Together these columns tell people apart, and their real combinations come out.")
    REPLAYED_VALUES = (
        "replayed values", Topic.VALUES, Key.REPLAYED, "Does {} hold real values?",
        (fix.FAKE, fix.BLANK, fix.DROP), "Its values must be made up, and real ones come out.")
    COPIED_CONTENTS = (
        "copied JSON", Topic.VALUES, Key.REPLAYED,
        "Does the JSON in {} hold rare real keys or strings?",
        (fix.DROP,), "Keys or strings that few people have come out.")
    REAL_VALUES = (
        "real values", Topic.VALUES, Key.IDENTIFIED,
        "Does a learned column hold real one-off values?",
        fix.AS_KEY, "Values that only one person holds come out.")
    PERSONAL_VALUES = (
        "personal values", Topic.VALUES, Key.IDENTIFIED,
        "Does a column hold values that stand for one real person or household?",
        fix.AS_TEXT,
        "Each of its values seems to stand for one person or household, and real ones come out.")
    RARE_RUNS = (
        "rare words", Topic.VALUES, Key.REPLAYED,
        "Does the text of {} hold words or phrases that only a few real people wrote?",
        (*fix.ONE_PERSON, fix.BLANK), "Rare real words or phrases come out.")
    MEMBERSHIP_BY_DISTANCE = (
        "membership by distance", Topic.MEMBERSHIP, Key.ATTACK,
        "Can the quick test by distance tell who was in the data?", FURTHER)
    MEMBERSHIP_BY_DENSITY = (
        "membership by density ratio", Topic.MEMBERSHIP, Key.ATTACK,
        "Can the quick test by density ratio tell who was in the data?", FURTHER)
    SINGLING_OUT = (
        "singling out", Topic.MEMBERSHIP, Key.ATTACK, "Can the rows single someone out?",
        FURTHER)
    AUDIT = (
        "membership audit", Topic.AUDIT, Key.ATTACK,
        "Can the strong test tell who was in the data?",
        FURTHER, "The rows tell who was in the source.")
    INFERENCE = (
        "attribute inference", Topic.INFERENCE, Key.ATTACK, "Do the rows give away someone's {}?",
        FURTHER)
    COPIED_FAMILIES = (
        "copied families", Topic.COPIES, Key.COPIES, "Is anyone's family of rows copied?",
        FURTHER)
    NEAR_FAMILIES = (
        "nearly copied families", Topic.COPIES, Key.NEAR_COPIES,
        "Is anyone's family of rows nearly copied?", FURTHER)
    FAMILY_BY_DISTANCE = (
        "family membership by distance", Topic.MEMBERSHIP, Key.ATTACK,
        "Can the quick test by distance tell whose family was in the data?", FURTHER)
    FAMILY_BY_DENSITY = (
        "family membership by density", Topic.MEMBERSHIP, Key.ATTACK,
        "Can the quick test by density ratio tell whose family was in the data?", FURTHER)
    ADDED_COPIES = (
        "copies among the added rows", Topic.COPIES, Key.COPIES,
        "Do the added rows copy anyone's?", FURTHER)
    ADDED_NEAR_COPIES = (
        "near copies among the added rows", Topic.COPIES, Key.NEAR_COPIES,
        "Do the added rows nearly copy anyone's?", FURTHER)
    ADDED_MEMBERSHIP = (
        "membership by the added rows", Topic.MEMBERSHIP, Key.ATTACK,
        "Can the added rows tell who was in the data?", FURTHER)
    NEWCOMERS = (
        "newcomers by the added rows", Topic.MEMBERSHIP, Key.ATTACK,
        "Can the added rows tell who joined or changed since the last release?", FURTHER)

    SOURCE_ROWS = (
        "source rows", Topic.EVIDENCE, Key.MIN_ROWS, "Has the source too few rows to protect?",
        by_hand("use a larger source"), "The source has too few rows to protect.")
    MISSING_SCORE = (
        "all scores", Topic.EVIDENCE, None, "Could a score not be computed?",
        (), "The cause: {}.")
    SHARED_HOLDOUT = (
        "shared holdout", Topic.EVIDENCE, None, "Are the holdout's people in train too?",
        by_hand("split the rows by person"),
        "This share of the holdout is of people in train, and shows no leak.", Waiver.ADVICE)

    EXPECTATION = (
        "expectation", Topic.ACCURACY, None, "Do the rows fail an expectation?",
        by_hand("check those columns' roles and expectations"))
    MEAN_SHAPE = (
        "mean shape error", Topic.ACCURACY, Key.MEAN_ERROR,
        "Are the columns' distributions off, on average?", CLOSER)
    DEPENDENCE = (
        "lost dependence", Topic.ACCURACY, Key.DEPENDENCE_LOSS,
        "Is the dependence between columns lost?", CLOSER, "", Waiver.NOISE)
    DETECTION = (
        "detection", Topic.DETECTION, Key.DETECTION,
        "Can a classifier tell the rows from real ones?", CLOSER)
    EFFICACY = (
        "efficacy", Topic.EFFICACY, Key.EFFICACY_LOSS,
        "Do models that are trained on the rows predict the target worse?",
        CLOSER, "Models that are trained on these rows predict the target worse.")
    BROKEN_RELATION = (
        "broken relation", Topic.ACCURACY, Key.BROKEN, "Do rows break a relation between {}?",
        fix.KEEP_RELATION, IN_THE_SOURCE, Waiver.WEAKER_MODEL | Waiver.NO_RELATIONS)
    REGRESSION = (
        "regression", Topic.REGRESSION, Key.REGRESSION,
        "Are the rows worse than the live release's?",
        by_hand("undo any change of model or options, or run once with --accept-changes"),
        "The live release is clearly better, and the source has not drifted.", Waiver.WEAKER_MODEL)
    REPEATED_KEYS = (
        "repeated keys", Topic.KEYS, None, "Does the key {} repeat?",
        by_hand("ask for fewer rows, or widen the key's type"))
    SHAPE = (
        "shape error", Topic.ACCURACY, Key.COLUMN_ERROR, "Is the distribution of {} off?",
        CLOSER)
    LOST_NULLS = (
        "lost nulls", Topic.ACCURACY, Key.COLUMN_LOSS, "Has {} lost its nulls?", CLOSER)
    LOST_CATEGORY = (
        "lost category", Topic.ACCURACY, Key.COLUMN_LOSS, "Has {} lost a category?", CLOSER)
    LOST_VARIETY = (
        "lost variety", Topic.ACCURACY, Key.COLUMN_LOSS, "Is {} nearly always one value?",
        CLOSER)
    COLUMN_DEPENDENCE = (
        "lost dependence of a column", Topic.ACCURACY, Key.COLUMN_LOSS,
        "Has {} lost its dependence on another column?", CLOSER, "", Waiver.NOISE)
    TEXT_LINK = (
        "lost link of a text", Topic.ACCURACY, Key.DEPENDENCE_LOSS,
        "Has the text of {} lost its link to its row?",
        (fix.BLANK,), "The text no longer agrees with its row.", Waiver.WEAKER_MODEL)
    LOST_PREDICTABILITY = (
        "lost predictability", Topic.ACCURACY, Key.PREDICTABILITY_LOSS,
        "Do the other columns no longer predict {}?", CLOSER, "",
        Waiver.NOISE | Waiver.WEAKER_MODEL)
    SUM = (
        "mean and sum", Topic.ACCURACY, Key.SUM_ERROR, "Are the mean and the sum of {} off?",
        CLOSER, "", Waiver.WEAKER_MODEL)
    TAILS = (
        "tails", Topic.ACCURACY, Key.TAIL_ERROR, "Has {} too few or too many extreme values?",
        CLOSER, "", Waiver.WEAKER_MODEL)
    EMPTIED = (
        "emptied column", Topic.ACCURACY, Key.EMPTIED, "Has {} too many empty cells?",
        (fix.PUBLIC, *CLOSER), 'Too many cells are null, blank or "(other)".', Waiver.WEAKER_MODEL)
    WITHHELD = (
        "withheld values", Topic.ACCURACY, None, "Does protection empty most of {}?",
        (fix.PUBLIC,), "Most values are too rare to keep, and are left out or replaced.",
        Waiver.ADVICE)
    UNPARSED = (
        "unparsed values", Topic.ACCURACY, Key.UNPARSED,
        "Do the made-up values of {} lack the real ones' form?", fix.OTHER_FORM, "",
        Waiver.WEAKER_MODEL)
    INVALID_JSON = (
        "invalid JSON", Topic.ACCURACY, None, "Does {} hold cells that are not valid JSON?",
        fix.AS_JSON)
    GROUP_SIZES = (
        "group sizes", Topic.ACCURACY, Key.GROUPING_ERROR,
        "Do too few or too many rows share a value of {}?", fix.OTHER_FAKE, "",
        Waiver.WEAKER_MODEL)

    FAMILY_DETECTION = (
        "family detection", Topic.DETECTION, Key.DETECTION,
        "Can a classifier tell the families from real ones?", CLOSER)
    BROKEN_KEYS = (
        "broken keys", Topic.KEYS, None, "Does a key repeat, or point at no row?",
        fix.OWN_FAULT, MUST_HOLD)
    BROKEN_RULE = (
        "broken rule", Topic.ACCURACY, None, "Do rows break a rule that reads their parent?",
        fix.OWN_FAULT, MUST_HOLD)
    BACKWARD_STEPS = (
        "backward steps", Topic.ACCURACY, None, "Does {} fall from one row to the next?",
        fix.OWN_FAULT, "The order must never fall within a parent.")
    BROKEN_LINK = (
        "broken link", Topic.ACCURACY, Key.BROKEN, "Does {} break its relation to other rows?",
        fix.KEEP_LINK, IN_THE_SOURCE, Waiver.NO_RELATIONS)
    LINK_SHAPE = (
        "shape of a link", Topic.ACCURACY, Key.COLUMN_ERROR,
        "Are the rows of {} spread otherwise than real ones?", CLOSER)
    SECOND_PARENT = (
        "second parent", Topic.ACCURACY, Key.COLUMN_ERROR,
        "Do the parents of {} have too few or too many children?",
        fix.PUBLIC_TABLE, "Protection flattens the largest parents.")
    LINK_DEPENDENCE = (
        "lost dependence across rows", Topic.ACCURACY, Key.DEPENDENCE_LOSS,
        "Is a row's dependence on its parent, or on the row before, lost?", CLOSER)

    UNKNOWN = "unknown"
    """For a check in an earlier release's verdict, whose name is none of these."""
    # fmt: on
