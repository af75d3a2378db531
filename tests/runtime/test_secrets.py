import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import make_url

from zslab.runtime.secrets import conceal, redact, reveal


@given(st.text("abZ09/:?#&=% +!*", min_size=1).filter(lambda word: word != "***"))
def test_whatever_sqlalchemy_takes_for_the_password_is_hidden(word):
    uri = f"postgresql://me@lab:{word}@host:5432/runs"
    assert make_url(hidden := conceal(uri)).password == "***"
    assert reveal(hidden) == uri
    assert redact(f"Cannot open {uri} today") == f"Cannot open {hidden} today"


@pytest.mark.parametrize(
    "uri",
    [
        "https://me:hunter2@host/a@b",
        "https://me:hunter2@hunter2@host",
        "postgresql://host/runs?user=me&password=hunter2&sslmode=require",
        "postgresql://me:hunter2@host/runs?sslpassword=hunter23",
        "mssql+pyodbc:///?odbc_connect=UID%3Dme%3BPWD%3Dhunter2%3BSERVER%3Dhost",
    ],
)
def test_other_places_for_a_password(uri):
    assert "hunter" not in (hidden := conceal(uri))
    assert "host" in hidden
    assert (conceal(hidden), reveal(hidden)) == (hidden, uri)


@pytest.mark.parametrize(
    "uri", ["http://host:5000/a@b", "sqlite:////home/a:b@c/runs.db", "postgresql://me@host:1/runs"]
)
def test_a_uri_without_one_is_left_as_it_is(uri):
    assert conceal(uri) == reveal(uri) == uri


def test_each_server_gets_its_own_password():
    uris = ["http://me:one@tracker:5000", "http://me:two@mirror/data"]
    hidden = [conceal(f"key='{uri}'")[5:-1] for uri in uris]
    assert [reveal(uri) for uri in hidden] == uris
