"""Once the encoders are fitted, settle where each declared constraint is kept.

What reads only learned columns is tested on drawn rows. The rest is mended in written ones.
"""

import logging
from collections.abc import Iterator, Mapping

import pyarrow as pa

from synth.columns.roles import Treatment
from synth.constraints.declared.evaluation import literal, quoted
from synth.constraints.declared.kinds import KINDS, Check, Declared, Expression, Unique, failures
from synth.constraints.declared.mending import Mender
from synth.dataset.folding import PEOPLE
from synth.encoding.categories import CategoryFormat
from synth.encoding.columns import Columns
from synth.fakers.pool import Slot
from synth.fitted.table import FittedTable
from synth.fitting.decisions import DatasetDecisions
from synth.fitting.declared.deciding import fixed_columns, not_kept_notice
from synth.fitting.declared.drawing import tested_while_drawing
from synth.fitting.declared.placeholders import placeholder
from synth.parsing import arrow
from synth.seeds import derive_rng
from synth.spec.columns import Fake, Role

TRIAL_ROWS = 200

Fitted = Mapping[str, FittedTable]

log = logging.getLogger(__name__)


def keeping_declared(
    decisions: DatasetDecisions, fitted: Fitted, public: Mapping[str, pa.Table]
) -> tuple[DatasetDecisions, dict[str, FittedTable]]:
    """`public` has the tables that are not drawn."""
    spec, declared, tables = decisions.spec, {}, dict(fitted)
    for name, own in decisions.declared.items():
        parts = [part for part in fitted if part == name or (spec.history and part == PEOPLE)]
        columns = [fitted[part].transformer.columns for part in parts]
        declared[name] = _Keeper(decisions, name, columns, public.get(name)).settled()
        for words in declared[name].not_kept[len(own.not_kept) :]:
            log.warning("%s", not_kept_notice(spec, name, words))
        for part in parts:
            tables[part] = tested_while_drawing(declared[name], decisions.graph, part, fitted[part])
    return decisions.model_copy(update={"declared": declared}), tables


class _Keeper:
    """For a table that is drawn as the `parts`, or else is the same `table` in every sample."""

    def __init__(
        self, decisions: DatasetDecisions, name: str, parts: list[Columns], table: pa.Table | None
    ) -> None:
        spec, self.declared, self.table = decisions.spec, decisions.declared[name], table
        self.fixed, self.linked = fixed_columns(spec, name), decisions.graph.foreign_columns(name)
        self.fields = {field.name: field for field in decisions.folding.source_schema(name)}
        self.columns = {column: part for part in parts for column in part.formats}
        self.made_up = {one.name: one for part in parts for one in part.treatments if one.fake}
        if name in spec.public:
            said = spec.tables[name].columns.items()
            self.drawn_anew = [column for column, own in said if not own.public]
            self.drawn_anew += decisions.withheld.get(name, [])
        else:
            self.drawn_anew = list(self.made_up) if table is None else table.column_names
        self.levels = {
            column: [str(level) for level in form.levels]
            for column, part in self.columns.items()
            if isinstance(form := part.formats[column], CategoryFormat)
        }

    def settled(self) -> Declared:
        declared, linked = self.declared, self.linked
        listed = {name: own for name, own in declared.listed.items() if self._draws_from_list(name)}
        made_up = dict.fromkeys([*self.drawn_anew, *listed])
        update = {
            "listed": listed,
            "checks": [*declared.checks, *self._spelling_checks()],
            "made_up": [name for name in made_up if name not in linked],
            "placeholders": dict(self._placeholders()),
            "numbered": list(
                dict.fromkeys(n for one in declared.uniques for n in self._numbered(one))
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
        from synth.fitting.declared import translation  # sqlglot is slow to import.

        def is_kept(name: str, text: str) -> bool:
            held = [*self.levels.get(name, []), *declared.listed.get(name, []), ""]
            if self.table is not None and name in self.table.column_names:
                held += map(str, self.table[name].to_pylist())
            field = self.fields.get(name)
            is_text = not field or arrow.is_text(field.type)
            return not is_text or text.strip().lower() in {own.strip().lower() for own in held}

        def scrubbed(one: Expression) -> Expression:
            sql = translation.without_texts(one.sql, is_kept)
            if not self.made_up.keys().isdisjoint(one.columns):
                sql = translation.without_identifiers(sql)
            hints = translation.stored_hints(sql, one) if isinstance(one, Check) else {}
            return one.model_copy(update={"sql": sql, **hints})

        update = {part: [scrubbed(one) for one in getattr(declared, part)] for part in KINDS}
        return declared.model_copy(update=update)

    def _spelling_checks(self) -> Iterator[Check]:
        for name, pattern in self.declared.spellings.items():
            one = self.made_up.get(name)
            if name in self.drawn_anew and not (one and one.fake in (Fake.UUID, Fake.IP)):
                sql = f"regexp_full_match({quoted(name)}, {literal(pattern)})"
                label = f"{name!r} is written as its type is"
                yield Check(label=label, sql=sql, columns=[name], patterns=[pattern])

    def _placeholders(self) -> Iterator[tuple[str, str]]:
        for name, field in self.fields.items():
            is_learned = name in self.levels and name not in self.made_up
            own = placeholder(self.declared, field, self.levels.get(name, []))
            if own is not None and (is_learned or pa.types.is_list(field.type)):
                yield name, own

    def _numbered(self, one: Unique) -> list[str]:
        """A set with a link is about one block's rows alone, and one with a key never repeats."""
        members: list[Treatment] = [self.made_up[n] for n in one.columns if n in self.made_up]
        if set(one.columns) & set(self.linked) or any(
            t.fake and t.fake.can_be_unique for t in members
        ):
            return []
        texts = [t.name for t in members if t.name not in (*one.tested_for_null, *self.fixed)]
        return [name for name in texts if self._is_plain_text(name)][:1]

    def _is_plain_text(self, name: str) -> bool:
        return name in self.fields and self.fields[name].type in (pa.string(), pa.large_string())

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
