"""Transactions, and what reaches the disk before one ends."""

import os
from contextlib import closing

import pytest

from botcmds.storage.database import Database

FULL = 2


@pytest.fixture
def db(tmp_path):
    with closing(Database(tmp_path, 0)) as db:
        yield db


def test_a_failed_transaction_takes_back_its_rows(db):
    with pytest.raises(ZeroDivisionError), db.transaction():
        db["facts"].insert({"name": "a", "value": "b"})
        raise ZeroDivisionError
    assert list(db["facts"].rows) == []


def test_a_durable_transaction_is_synced_by_sqlite(db):
    with db.transaction():
        assert db.row("pragma synchronous")[0] == FULL
    assert db.row("pragma synchronous")[0] < FULL


@pytest.mark.parametrize("durable", [True, False])
def test_a_durable_transaction_stays_so_inside_one_that_is_not(db, monkeypatch, durable):
    synced = []
    monkeypatch.setattr(os, "fsync", lambda file: synced.append(os.read(file, 10**7)))
    with db.transaction(durable=False), db.transaction(durable=durable):
        db["facts"].insert({"name": "fruit", "value": "medlar"})
    assert [b"medlar" in journal for journal in synced] == [True] * durable
