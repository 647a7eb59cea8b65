"""Releases of given rows, made without training, and a way to read a database they went into."""

import datetime as dt

import duckdb
import pyarrow.parquet as pq
import sqlalchemy as sa

from synth.dataset.opening import declared_schema
from synth.release.export.loading import Target, export
from synth.release.export.origin import Origin
from synth.release.manifest import DataFile, Manifest, Table, new_release_id
from synth.release.store import ReleaseFolder
from synth.sources.identity import source_identifiers
from synth.sources.sql import SqlReader, connect
from tests.databases import engine
from tests.postgres import PASSWORD


class Release:
    """Of one Arrow table, or of a dict of them."""

    def __init__(self, out, tables, origin=None, name="shop"):
        self.folder, self.origin = ReleaseFolder(out, name), origin or Origin()
        now, is_database = dt.datetime.now(dt.UTC), isinstance(tables, dict)
        root, files = self.folder.location / new_release_id(now), []
        for table, rows in tables.items() if is_database else [("", tables)]:
            path = f"data/{table}/part-00000.parquet".replace("//", "/")
            with (root / path).writer() as file:
                pq.write_table(rows, file)
            files.append(DataFile(path=path, sha256=(root / path).sha256(), rows=len(rows)))
        listed = tables.items() if is_database else []
        self.manifest = Manifest(
            name=name,
            release_id=root.name,
            created_at=now,
            as_of=now.date(),
            model="given",
            rows=sum(file.rows for file in files),
            columns=[],
            files=files,
            mlflow_run_id="0",
            prefect_run_id="",
            tables={n: Table(rows=len(t), is_public=False, columns=[]) for n, t in listed} or None,
        )
        (root / "card.html").write("")
        self.manifest.write(root / "manifest.json")
        self.folder.offer(self.manifest, self.manifest.as_of)

    @classmethod
    def copy_of(cls, url, names, out):
        with connect(url) as connection:
            reader = SqlReader(connection, names)
            sources = {name: reader.table(name, may_be_empty=True) for name in names}
        origin = Origin(
            identifiers=source_identifiers(url, None), declared=declared_schema(sources)
        )
        return cls(out, {name: source.read() for name, source in sources.items()}, origin)

    def export(self, url, schema=None, again=True):
        return export(self.folder, self.manifest, self.origin, Target(url, schema, PASSWORD), again)


def ask(url, query):
    if url.startswith("duckdb"):
        with duckdb.connect(sa.make_url(url).database) as file:
            return file.execute(query).fetchall()
    with engine(url).connect() as connection:
        raw = {"no_parameters": True}
        return [tuple(row) for row in connection.exec_driver_sql(query, execution_options=raw)]
