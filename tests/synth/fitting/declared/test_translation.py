"""Each CHECK is read back from PostgreSQL's catalog, and must judge rows as PostgreSQL does."""

import sqlalchemy as sa

from synth.constraints.declared.kinds import failures
from synth.fitting.declared.reading import read_declared
from synth.sources.sql import SqlReader, connect
from tests.databases import run

CHECKS = [
    "s IN ('a', 'Bc')",
    "s NOT IN ('a', 'Bc')",
    "v IN ('a', 'Bc')",
    "v <> ALL (ARRAY['a', ''])",
    "c = 'a' OR c IS NULL",
    "s ~ '^[a-z]+$'",
    r"s ~* '^b\w$'",
    "s !~ '[0-9]'",
    "s !~* 'B'",
    "s LIKE 'B%'",
    "s NOT LIKE '%c'",
    "s ILIKE 'b_'",
    "s ~ '^[[:alpha:]]+$'",
    "s SIMILAR TO '(a|B)%'",
    "btrim(s) <> ''",
    "trim(both from v) = v",
    "char_length(s) BETWEEN 1 AND 2",
    "octet_length(s) < 3",
    "position('c' in s) > 0",
    "left(v, 1) = upper(left(v, 1))",
    "substring(s from 1 for 1) = 'B'",
    "coalesce(n, 0) > -2",
    "n % 2 = 0",
    "n / 2 = 1",
    "n / 2.0 = 1.5",
    "n::numeric / 2 > 1",
    "x > 0 AND x <= 2.0005",
    "x = round(x, 1)",
    "x >= -1.5",
    "n IS DISTINCT FROM 3",
    "(n IS NULL) = (s IS NULL)",
    "(n IS NULL)::int + (x IS NULL)::int = 0",
    "num_nulls(n, s) = 0",
    "CASE WHEN b THEN n > 0 ELSE true END",
    "NOT b OR d IS NOT NULL",
    "b IS NOT TRUE",
    "d >= '2024-02-01'",
    "d < current_date",
    "d - '2024-01-01' < 40",
    "d + interval '1 month' > t",
    "extract(dow from d) < 3",
    "t = date_trunc('day', t)",
    "t::date = d",
    "z >= '2024-02-01 00:00+00'",
    "i BETWEEN '1 hour' AND '2 days'",
    "cardinality(l) > 1",
    "array_length(l, 1) <= 1",
    "1 = ANY (l)",
    "l <@ ARRAY[1, 2]",
    "jsonb_typeof(j) = 'object'",
    "j ? 'k'",
    "j ->> 'k' = 'a'",
    "m IN ('low', 'mid')",
    "m <> 'high'",
    "abs(n) < greatest(x, 2)",
]
COLUMNS = """(id INT PRIMARY KEY, s TEXT, v VARCHAR(5), c CHAR(3), n INT, x NUMERIC(9, 4),
    b BOOL, d DATE, t TIMESTAMP, z TIMESTAMPTZ, i INTERVAL, l INT[], j JSONB, m mood)"""
ROWS = """INSERT INTO t VALUES
    (1, 'a', 'a', 'a', 3, 2.0007, true, '2024-01-01', '2024-01-01', '2024-01-31 23:00+00', '1 min',
        '{1}', '{"k": "a"}', 'low'),
    (2, 'Bc', ' x', 'ab', -4, -1.6, true, '2024-03-01', '2024-05-01 10:00', '2024-02-01 01:00+00',
        '1 day', '{2,3}', '[1]', 'high'),
    (3, 'é1 ', '', '', 2, 2.0003, false, '2999-01-01', NULL, NULL, '3 days',
        '{}', '{"k": 2}', 'mid'),
    (4, ' ', 'Bc', NULL, NULL, 1.5, true, NULL, NULL, NULL, NULL, NULL, NULL, NULL)"""


def test_a_check_judges_rows_as_its_database_does(postgres):
    declared = (
        f"ALTER TABLE t ADD CONSTRAINT c{at} CHECK ({own}) NOT VALID"
        for at, own in enumerate(CHECKS)
    )
    run(
        postgres,
        "CREATE TYPE mood AS ENUM ('low', 'mid', 'high')",
        f"CREATE TABLE t {COLUMNS}",
        ROWS,
        *declared,
    )
    with connect(postgres) as connection:
        reader = SqlReader(connection, ["t"])
        rows = reader.table("t").read()
        tests = ", ".join(f"({own}) IS FALSE" for own in CHECKS).replace("::", r"\:\:")
        due = connection.execute(sa.text(f"SELECT {tests} FROM t ORDER BY id")).all()
    read = read_declared(reader.schema.tables["t"], "postgresql", rows.slice(0, 0), [])
    wrong = []
    for at, sql in enumerate(CHECKS):
        parts = [one for one in read.checks if one.label == f"the CHECK 'c{at}'"]
        if not parts or failures(parts, rows).any(0).tolist() != [row[at] for row in due]:
            wrong.append((sql, [one.sql for one in parts]))
    assert not wrong, "\n".join(map(str, wrong))
