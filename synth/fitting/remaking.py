"""Make the tables that are not learned: the small ones, and a public one's made-up columns.

A small table's columns are drawn apart from each other, from what protection keeps of each, so no
row is anyone's. Whatever protection does not keep is made up from the column's type and name.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch

from synth.columns.roles import Treatment
from synth.columns.values import State, Values, concatenated
from synth.constraints.declared.kinds import Declared
from synth.dataset.keys import Tables
from synth.dataset.links import without_orphans
from synth.dataset.tables import taken_rows
from synth.encoding.forms import Forms
from synth.encoding.forms.stand_ins import StandIns
from synth.errors import InputError
from synth.fakers.plausible import plausible_texts, plausible_values
from synth.fitted.decisions import Decisions
from synth.fitted.transformer import Transformer
from synth.fitting.arranging import Arrangement
from synth.fitting.decisions import DatasetDecisions
from synth.fitting.namesakes import with_namesakes
from synth.fitting.preparing import in_secret_order
from synth.fitting.problems import Problems
from synth.fitting.public_tables import stray_cells, withheld
from synth.fitting.rules import broken_rows, obedient_rows
from synth.fitting.table_inputs import FAMILY, FILLER, remade_columns
from synth.fitting.transformer import fit_transformer
from synth.inference.column_names import name_words
from synth.inference.notices import total_losses
from synth.models.layout import Encoded
from synth.parsing import arrow
from synth.parsing.words import OTHER
from synth.seeds import derive_rng
from synth.spec.columns import ColumnSpec, Role
from synth.spec.database import foreign_keys
from synth.spec.fitting import FitSpec
from synth.spec.rules import AnyRule, CombinationRule, RangeRule

TRIES = 100


Made = dict[tuple[str, str], pa.ChunkedArray]
Keys = dict[tuple[str, str], tuple[pa.Array, pa.Array]]
"""By table and column, the real values and the fresh ones."""


def fixed_tables(source: Tables, decisions: DatasetDecisions) -> dict[str, pa.Table]:
    """The public and the small tables, as every sample has them. Late links are still to come."""
    graph, links = decisions.graph, foreign_keys(decisions.spec.tables)
    small = {name: in_secret_order(source[name]) for name in graph.small}
    # A row that others point at keeps its place, since learned rows know it by that.
    own, parents = [k for k in links if k.child in small], {link.parent for link in links}
    source = without_orphans({**source, **small}, [k for k in own if k.child not in parents])
    arranged, problems = Arrangement(decisions.spec, source), Problems()
    made: Made = {
        (name, column): withheld(source[name][column], is_stray)
        for name, own in stray_cells(decisions.spec, source).items()
        for column, is_stray in own.items()
    }
    keys: Keys = {}
    for name, decided in decisions.remade.items():
        with problems.of(name):
            table = _Table(name, arranged, decisions, decided)
            made |= {(name, column): values for column, values in table.values().items()}
            keys |= {(name, column): table.fresh_keys(column) for column in table.key_columns}
    problems.check()
    tables = {name: _assembled(name, arranged, decisions, made, keys) for name in graph.public}
    late = {one.link for one in graph.late}
    return without_orphans(tables, [link for link in own if link not in late])


def _assembled(
    name: str, arranged: Arrangement, decisions: DatasetDecisions, made: Made, keys: Keys
) -> pa.Table:
    spec, schema, real = decisions.spec, decisions.remade_schema(name), arranged.tables[name]
    late = {c for one in decisions.graph.late if one.link.child == name for c in one.free}
    table = real.select([])
    for field in (field for field in schema if field.name not in late):
        owner, column = origin = arranged.links.origin(name, field.name)
        if origin in keys:
            values = _translated(real[field.name], *keys[origin])
        elif (name, field.name) in made:
            values = made[name, field.name]
        else:
            is_public = spec.tables[owner].columns.get(column, ColumnSpec()).public
            if len(real) and not (is_public or owner in spec.public):
                raise InputError(
                    f"{name}: {field.name!r} cannot be made up. Give it the role drop."
                )
            values = real[field.name]
        table = table.append_column(field, values.cast(field.type))
    # A table with no columns yet would lose its number of rows.
    return table.replace_schema_metadata(schema.metadata) if table.num_columns else table


def _translated(column: pa.ChunkedArray, real: pa.Array, fresh: pa.Array) -> pa.Array:
    """A value that points at nothing takes the first key."""
    places = pc.index_in(arrow.storage(column), real.cast(arrow.storage(column).type))
    places = pc.if_else(column.is_null(), None, places.fill_null(0))
    return arrow.dressed(arrow.plain(fresh.take(places)), column.type)


@dataclass
class _Table:
    name: str
    arranged: Arrangement
    decisions: DatasetDecisions
    decided: Decisions

    def __post_init__(self) -> None:
        self.real, self.spec = remade_columns(self.arranged, self.name)
        self.rng = derive_rng(self.spec.seed, "made up", self.name)
        keys, said = self.arranged.links.key_columns(self.name), self.spec.columns
        self.key_columns = [c for c in keys if c in said and said[c].role == Role.KEY]
        graph = self.decisions.graph
        drawn = [*self.key_columns, *graph.copied.get(self.name, [])]
        self.kept = [column for column in graph.shown[self.name] if column not in drawn]
        self.copied = self.arranged.copied_cells(self.name) if self.name in graph.copied else {}

    def fresh_keys(self, column: str) -> tuple[pa.Array, pa.Array]:
        """Each real value, and the one that takes its place wherever it stands. So whatever was
        unique stays so, and the links between small tables hold."""
        kind, real = self.real[column].type, pc.unique(arrow.storage(self.real[column])).drop_null()
        if not len(real):
            return real, pa.nulls(0, kind)
        is_repeated = len(real) * self.spec.protection.min_rows <= len(self.real)
        if pa.types.is_integer(kind) and is_repeated:
            return real, pc.rank(real).cast(kind)  # Such as a line's number.
        table = pa.table({column: arrow.dressed(real, kind), FAMILY: np.arange(len(real))})
        own = [
            t for t in self.decided.treatments if self.decided.forms.source_name(t.name) == column
        ]
        decided = Decisions(
            treatments=[one.model_copy(update={"describes": []}) for one in own],
            protection=self.spec.protection.model_copy(update={"person": FAMILY}),
            forms=self.decided.forms,
        )
        seed = int(derive_rng(self.spec.seed, "keys", self.name).integers(2**62))
        columns = fit_transformer(table, self.spec, decided).columns
        fresh = columns.write(columns.read(table), 0, len(real), seed)[column]
        length = self._declared.lengths.get(column)
        if length and arrow.is_text(kind) and pc.max(pc.utf8_length(fresh)).as_py() > length:
            return real, self._texts("code", column, table[column], len(real), is_unique=True)
        return real, fresh.combine_chunks()

    def values(self) -> dict[str, pa.ChunkedArray]:
        """Of the columns that are no key, and that do not stay as they are."""
        if not len(self.real):
            return {}
        typed, rules = self._draw(), self._rules
        for _ in range(TRIES):
            masks = [broken_rows(rule, typed) for rule in rules]
            if not (is_broken := np.any(masks, 0)).any():
                break
            rows = np.arange(len(typed))
            typed = pa.concat_tables([typed, self._draw()]).take(rows + is_broken * len(rows))
        else:
            broken = next(rule for rule, mask in zip(rules, masks, strict=True) if mask.any())
            raise InputError(
                f"it is too small to learn from, and its made-up rows cannot keep the rule "
                f"{broken.describe()}. Leave the rule out, or mark its columns public."
            )
        written = self.decided.forms.write(typed, self.rng)
        made = {name: written[name] for name in written.column_names}
        for name in self.spec.columns:
            if name in self.real.column_names and pa.types.is_nested(kind := self.real[name].type):
                made.setdefault(name, _no_items(kind, len(typed)))
        return made

    @cached_property
    def _typed(self) -> pa.Table:
        return self.decided.typed(self.real)

    @cached_property
    def _treatments(self) -> list[Treatment]:
        source_name = self.decided.forms.source_name
        return [
            one for one in self.decided.released if source_name(one.name) not in self.key_columns
        ]

    @cached_property
    def _lost(self) -> set[str]:
        """The columns of which nothing is kept."""
        thresholds = self.decided.thresholds(self._typed)
        lost = {name for name, _ in total_losses(self._typed, self._treatments, thresholds)}
        free = {one.name for one in self._treatments if one.role == Role.TEXT and not one.fake}
        return (lost | free) - {FILLER}

    @cached_property
    def _rules(self) -> list[AnyRule]:
        """Those within the table. What is unique by a key stays so by itself."""
        names = {one.name for one in self._treatments}
        rules = self.arranged.spec.tables[self.name].rules
        return [rule for rule in rules if names.issuperset(rule.names)]

    @cached_property
    def _transformer(self) -> Transformer:
        own = [one for one in self._treatments if one.name not in self._lost]
        learned = {one.name for one in own if one.role.is_modelled}
        rules = [rule for rule in self._rules if learned.issuperset(rule.names)]
        spec = FitSpec(**dict(self.spec) | {"rules": rules})
        filler = Treatment(name=FILLER, role=Role.CATEGORY, reason="", is_public=True)
        treatments = [*(one for one in own if one.name != FILLER), filler]
        decided = self.decided.model_copy(update={"treatments": treatments, "forms": Forms()})
        avoided = with_namesakes(self.arranged.tables, self.decisions, self.name)
        return fit_transformer(obedient_rows(rules, self._typed), spec, decided, avoided)

    def _draw(self) -> pa.Table:
        """Typed, and with the kept columns as they stand."""
        frame, count = self._frame(), len(self.real)
        columns = self._transformer.columns
        for name in columns.fakers:  # Too few may be null for protection to tell.
            states = np.where(self._nulls(name), State.NULL, State.OTHER).astype(np.int8)
            frame[name] = Values(np.zeros(count, np.int64), states)
        drawn = columns.write(frame, 0, count, int(self.rng.integers(2**62)))
        made = {
            one.name: self._typed[one.name]
            if one.name in self.kept
            else self._completed(one, drawn, place)
            for place, one in enumerate(self._treatments)
        }
        for name in made.keys() & self.copied.keys():
            real, other = arrow.plain(self._typed[name]), arrow.plain(made[name])
            made[name] = arrow.dressed(pc.if_else(self.copied[name], real, other), made[name].type)
        return pa.table(made, pa.schema(map(self._typed.field, made)))

    def _frame(self) -> dict[str, Values]:
        transformer, count, parts, found = self._transformer, len(self.real), [], 0
        for turn in range(TRIES):
            encoders = [transformer.encoders[key] for key in transformer.learned]
            tries = 2 * count + 100
            codes = [
                self.rng.choice(len(e.counts), tries, p=e.counts / e.counts.sum()) for e in encoders
            ]
            rows = torch.from_numpy(np.array(codes, np.int64).reshape(len(codes), tries).T)
            frame, is_valid = transformer.decode(Encoded(rows, torch.zeros(tries, 0)), self.rng, {})
            at = np.flatnonzero(is_valid | (turn == TRIES - 1))[: count - found]
            parts.append({key: values[at] for key, values in frame.items()})
            if (found := found + len(at)) == count:
                break
        return dict(concatenated(parts))

    def _completed(self, treatment: Treatment, drawn: pa.Table, place: int) -> pa.Array:
        """With a made-up value wherever protection left none, or a faker met a real one."""
        name, real = treatment.name, self._typed[treatment.name]
        if name in self._lost:
            made = self._plausible(name, place)
            rows = np.where(self._nulls(name), -1, np.arange(len(real)))
            return taken_rows(pa.chunked_array([made]), rows).combine_chunks()
        values = arrow.plain(drawn[name])
        is_lacking = np.asarray(values.is_null()) & (not real.null_count)
        if arrow.is_text(real.type) and not treatment.must_be_blank:
            stand_ins = [s.name for s in self.decided.forms.steps if isinstance(s, StandIns)]
            unfit = (
                arrow.plain(real) if treatment.fake else pa.array([OTHER] * (name not in stand_ins))
            )
            unfit = pc.utf8_lower(unfit.cast(values.type).drop_null())
            is_lacking |= np.asarray(pc.is_in(pc.utf8_lower(values), unfit))
        if is_lacking.any():
            made = arrow.plain(self._plausible(name, place))
            values = pc.if_else(is_lacking, made, values)
        return arrow.dressed(values, real.type)

    def _nulls(self, name: str) -> np.ndarray:
        return self.rng.permutation(len(self.real)) < self._typed[name].null_count

    def _plausible(self, name: str, place: int) -> pa.Array:
        real, words, count = self._typed[name], " ".join(name_words(name)), len(self.real)
        if listed := self._listed(name):
            return arrow.dressed(pa.array(self.rng.choice(listed, count)), real.type)
        if arrow.is_text(real.type):
            if empty := _empty_json(real):
                return arrow.dressed(pa.repeat(empty, count), real.type)
            is_unique = len(pc.unique(arrow.plain(real)).drop_null()) == count - real.null_count
            return self._texts(words, name, real, count, is_unique=is_unique)
        times = [one.name for one in self._treatments[:place] if one.role == Role.TIME]
        made = plausible_values(words, real.type, count, self.rng, len(times))
        for rule in (r for r in self._rules if isinstance(r, RangeRule) and r.range == name):
            made = _within(rule, made, self.rng)
        return made

    def _texts(
        self, words: str, name: str, real: pa.ChunkedArray, count: int, *, is_unique: bool
    ) -> pa.Array:
        avoided = {text.strip().casefold() for text in arrow.plain(real).drop_null().to_pylist()}
        texts = plausible_texts(
            words,
            count,
            self.rng,
            locale=self.spec.locale,
            length=self._declared.lengths.get(name),
            avoided=avoided,
            is_unique=is_unique,
        )
        return arrow.dressed(pa.array(texts, pa.large_string()), real.type)

    def _listed(self, name: str) -> Sequence[str]:
        """The values that the spec or the schema allows, if it lists them."""
        links = self.arranged.links.of(self.name)
        listed = [link.when[1] for link in links if link.when and link.when[0] == name]
        for rule in self._rules:
            if isinstance(rule, CombinationRule) and rule.allowed and name in rule.columns:
                listed += filter(None, (row[rule.columns.index(name)] for row in rule.allowed))
        return listed or self._declared.listed.get(name, [])

    @property
    def _declared(self) -> Declared:
        return self.decisions.declared.get(self.name, Declared())


def _within(rule: RangeRule, made: pa.Array, rng: np.random.Generator) -> pa.Array:
    """A value out of range becomes one of its ends."""
    ends = pa.array([end for end in (rule.min, rule.max) if end is not None]).cast(made.type)
    is_broken = broken_rows(rule, pa.table({rule.range: made}))
    return pc.if_else(is_broken, ends.take(rng.integers(len(ends), size=len(made))), made)


def _empty_json(real: pa.ChunkedArray) -> str | None:
    """What an application can still parse, if the column holds JSON."""
    texts = arrow.plain(real).drop_null()
    if arrow.matching_share(texts, r"(?s)^\s*\[.*\]\s*$") > 0.5:
        return "[]"
    is_json = arrow.matching_share(texts, r"(?s)^\s*\{.*\}\s*$") > 0.5
    return "{}" if is_json or isinstance(real.type, pa.JsonType) else None


def _no_items(kind: pa.DataType, count: int) -> pa.ChunkedArray:
    is_list = pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_map(kind)
    return pa.chunked_array([pa.array([[] if is_list else None] * count, kind)])
