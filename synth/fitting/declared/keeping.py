"""Once the encoders are fitted, settle where each declared constraint is kept.

What reads only learned columns is tested on drawn rows. The rest is mended in written ones.
"""

import logging
from collections.abc import Iterator, Mapping

import pyarrow as pa

from synth.columns.roles import Treatment
from synth.constraints.declared.candidates import matching
from synth.constraints.declared.evaluation import literal, quoted
from synth.constraints.declared.kinds import Check, Declared, Expression, Unique, failures
from synth.constraints.declared.mending import Mender
from synth.dataset.folding import ROWS
from synth.encoding.categories import OTHER, CategoryFormat
from synth.encoding.columns import Columns
from synth.fakers.pool import Slot
from synth.fitted.table import FittedTable
from synth.fitting.decisions import DatasetDecisions
from synth.fitting.declared.deciding import fixed_columns, not_kept_notice
from synth.fitting.declared.drawing import tested_while_drawing
from synth.parsing import arrow
from synth.seeds import derive_rng
from synth.spec.columns import Fake, Role

TRIAL_ROWS = 200
MAX_PLACEHOLDER = 12

Fitted = Mapping[str, FittedTable]

log = logging.getLogger(__name__)


def keeping_declared(
    decisions: DatasetDecisions, fitted: Fitted, public: Mapping[str, pa.Table]
) -> tuple[DatasetDecisions, dict[str, FittedTable]]:
    """`public` has the tables that are not drawn."""
    declared, tables = {}, dict(fitted)
    for name, own in decisions.declared.items():
        parts = [n for n in fitted if n == name or (decisions.spec.history and name == ROWS)]
        columns = [fitted[part].transformer.columns for part in parts]
        spec, table = decisions.spec, public.get(name)
        changed = (
            list(spec.tables[name].columns) if name in spec.public else table and table.column_names
        )
        keeper = _Keeper(own, columns, table, fixed_columns(spec, name), changed or [])
        declared[name] = keeper.settled(decisions.graph.foreign_columns(name))
        for words in declared[name].not_kept[len(own.not_kept) :]:
            log.warning("%s", not_kept_notice(decisions.spec, name, words))
        for part in parts:
            tables[part] = tested_while_drawing(declared[name], decisions.graph, part, fitted[part])
    return decisions.model_copy(update={"declared": declared}), tables


class _Keeper:
    def __init__(
        self,
        declared: Declared,
        parts: list[Columns],
        table: pa.Table | None,
        fixed: list[str],
        changed: list[str],
    ) -> None:
        self.declared, self.table, self.fixed = declared, table, fixed
        self.columns = {name: part for part in parts for name in part.formats}
        self.made_up = {t.name: t for part in parts for t in part.treatments if t.fake}
        self.drawn_anew = list(self.made_up) if table is None else changed
        self.levels = {
            name: [str(level) for level in form.levels]
            for name, part in self.columns.items()
            if isinstance(form := part.formats[name], CategoryFormat)
        }

    def settled(self, linked: list[str]) -> Declared:
        declared = self.declared
        listed = {name: own for name, own in declared.listed.items() if self._draws_from_list(name)}
        made_up = dict.fromkeys([*self.drawn_anew, *listed])
        update = {
            "listed": listed,
            "checks": [*declared.checks, *self._spelling_checks()],
            "made_up": [name for name in made_up if name not in linked],
            "placeholders": {n: own for n in self.levels if (own := self._placeholder(n))},
            "numbered": list(
                dict.fromkeys(n for one in declared.uniques for n in self._numbered(one, linked))
            ),
        }
        declared = self._without_real_texts(declared.model_copy(update=update))
        unmet = [one for one in declared.checks if not self._can_be_met(one, declared)]
        named = (f"{one.label}, since no made-up value meets it" for one in unmet)
        kept = declared.narrowed([one for one in declared.expressions if one not in unmet])
        return kept.model_copy(update={"not_kept": [*kept.not_kept, *dict.fromkeys(named)]})

    def _draws_from_list(self, name: str) -> bool:
        """A list can name real people, so it is used only for plain words, if none was kept."""
        one = self.made_up.get(name)
        is_personal = one and (one.fake not in (Fake.CODE, Fake.BLANK) or one.role == Role.KEY)
        return not self.levels.get(name) and not is_personal

    def _without_real_texts(self, declared: Declared) -> Declared:
        """Of the texts that a column is compared with, only those stay that it can hold."""
        from synth.fitting.declared.translation import without_texts  # sqlglot is slow to import.

        def is_kept(name: str, text: str) -> bool:
            held = [*self.levels.get(name, []), *declared.listed.get(name, []), ""]
            if self.table is not None and name in self.table.column_names:
                held += map(str, self.table[name].to_pylist())
            is_text = self.table is not None or name not in self.columns
            is_text = is_text or arrow.is_text(self.columns[name].plain_type(name))
            return not is_text or text.strip().lower() in {own.strip().lower() for own in held}

        def scrubbed(one: Expression) -> Expression:
            sql = without_texts(one.sql, is_kept)
            texts = getattr(one, "literals", None)
            kept = texts and [own for own in texts if own in sql]
            return one.model_copy(update={"sql": sql} | ({"literals": kept} if texts else {}))

        parts = ("checks", "uniques", "computed")
        update = {part: [scrubbed(one) for one in getattr(declared, part)] for part in parts}
        return declared.model_copy(update=update)

    def _spelling_checks(self) -> Iterator[Check]:
        for name, pattern in self.declared.spellings.items():
            one = self.made_up.get(name)
            if name in self.drawn_anew and not (one and one.fake in (Fake.UUID, Fake.IP)):
                sql = f"regexp_full_match({quoted(name)}, {literal(pattern)})"
                label = f"{name!r} is written as its type is"
                yield Check(label=label, sql=sql, columns=[name], patterns=[pattern])

    def _placeholder(self, name: str) -> str | None:
        """None if `(other)` will do, or if nothing will: such rows are then drawn again."""
        declared, columns = self.declared, self.columns[name]
        if (
            name in self.made_up
            or name in declared.listed
            or not arrow.is_text(columns.plain_type(name))
        ):
            return None
        checks = [one for one in declared.checks if one.columns == [name]]
        rng = derive_rng(0, "placeholder")
        if name in declared.spellings:
            return matching(declared.spellings[name], 1, rng)[0]
        if columns.forms.source_name(name) in columns.forms.describe():
            return None
        tried = [OTHER, "other", "?", *(c * n for n in range(1, MAX_PLACEHOLDER) for c in "Xx0")]
        tried += [text for one in checks for own in one.patterns for text in matching(own, 9, rng)]
        is_broken = failures(checks, pa.table({name: tried})).sum(0)
        fitting = (
            t
            for t, no in zip(tried, is_broken, strict=True)
            if not no and t not in self.levels[name]
        )
        return None if (chosen := next(fitting, OTHER)) == OTHER else chosen

    def _numbered(self, one: Unique, linked: list[str]) -> list[str]:
        """A set with a link is about one block's rows alone, and one with a key never repeats."""
        members: list[Treatment] = [self.made_up[n] for n in one.columns if n in self.made_up]
        if set(one.columns) & set(linked) or any(t.fake and t.fake.can_be_unique for t in members):
            return []
        texts = [t.name for t in members if t.name not in (*one.tested_for_null, *self.fixed)]
        return [name for name in texts if self._is_plain_text(name)][:1]

    def _is_plain_text(self, name: str) -> bool:
        written = self.columns[name].written_schema
        return name in written.names and written.field(name).type in (
            pa.string(),
            pa.large_string(),
        )

    def _can_be_met(self, one: Check, declared: Declared) -> bool:
        """A trial, for a CHECK of one made-up text."""
        name = one.columns[0]
        is_own = one.columns == [name] and name in self.made_up and not one.tested_for_null
        if not is_own or not self._is_plain_text(name) or declared.sources([name]) != [name]:
            return True
        rng = derive_rng(0, "trial")
        made = self.columns[name].fakers[name].make(Slot(0, TRIAL_ROWS, TRIAL_ROWS, 0), rng)
        alone = declared.narrowed([own for own in declared.checks if own.columns == [name]])
        mended = Mender(alone, rng, self.fixed).mended(pa.table({name: made.cast(pa.string())}))
        return not failures([one], mended).any()
