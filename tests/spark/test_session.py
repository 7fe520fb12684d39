import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

import sparkrules as sr
from sparkrules.spark import session
from tests.spark.baskets import frame_of, random_baskets


@pytest.fixture
def command(tmp_path):
    (tmp_path / "baskets.dat").write_text("1 2\n" * 30 + "3\n" * 30)

    def run(*options, before="", **settings):
        program = f"import sys; sys.path.insert(0, {str(Path(sr.__file__).parents[1])!r}); {before}\n"
        program += "from sparkrules.cli import main; main()"
        inherited = {name: value for name, value in os.environ.items() if name not in ("PYSPARK_PYTHON", "PYTHONPATH")}
        return subprocess.run(
            [sys.executable, "-c", program, "mine", "baskets.dat", *options],
            cwd=tmp_path,
            env={**inherited, "SPARK_LOCAL_IP": "127.0.0.1", **settings},
            capture_output=True,
            text=True,
            timeout=300,
        )

    return run


def assert_refused(done, *words):
    assert (done.returncode, done.stdout) == (2, ""), done.stderr
    assert "Traceback" not in done.stderr
    assert all(word in done.stderr for word in words), done.stderr


def test_a_session_of_our_own_prints_nothing_and_leaves_nothing(command, tmp_path):
    done = command("--master", "local[1]", "--format", "jsonl", "--quiet")
    assert (done.returncode, done.stderr) == (0, "")
    assert [json.loads(line)["antecedent"] for line in done.stdout.splitlines()] == [["1"], ["2"]]
    assert os.listdir(tmp_path) == ["baskets.dat"]


def test_without_pyspark(command):
    assert_refused(command("--engine", "spark", before="sys.modules['pyspark'] = None"), "pyspark", "[spark]")


def test_with_the_pyspark_of_an_older_cluster(command):
    done = command("--engine", "spark", before="import pyspark; pyspark.__version__ = '3.5.10'")
    assert_refused(done, "pyspark 4.3", "3.5.10")


@pytest.mark.parametrize("use", ["import sparkrules.spark.ml", "sr.itemsets([[1]], min_count=1).to_spark(object())"])
def test_python_refuses_an_older_pyspark_with_any_session(command, use):
    done = command(before=f"import pyspark, sparkrules as sr; pyspark.__version__ = '3.5.10'; {use}")
    assert "InputError: sparkrules needs pyspark 4.3" in done.stderr


def test_without_java_17(command, tmp_path):
    assert_refused(command("--engine", "spark", JAVA_HOME=str(tmp_path)), "Java 17", "no Java")
    java = tmp_path / "bin" / "java"
    java.parent.mkdir()
    java.write_text("#!/bin/sh\necho 'openjdk version \"1.8.0_392\"' >&2\n")
    java.chmod(0o755)
    assert_refused(command("--engine", "spark", JAVA_HOME=str(tmp_path)), "Java 17", "Java 8")


def test_a_master_that_is_no_url(command):
    assert_refused(command("--master", "nonsense"), "--master", "must either be yarn")


def test_a_connect_server_that_does_not_answer(monkeypatch):
    monkeypatch.setattr(session, "_CONNECT_SECONDS", 0.2)
    monkeypatch.setattr(session, "running_session", lambda: None)
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(sr.InputError, match="No Spark Connect"):
        sr.mine([[1]], remote=f"sc://127.0.0.1:{silent.getsockname()[1]}")
    with pytest.raises(sr.InputError, match="sc://"):
        sr.mine([[1]], remote="nonsense")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"master": "local[5]"}, "already has a Spark session"),
        ({"master": "local[2]", "remote": "nonsense"}, "not both"),
        ({"master": "local[2]", "engine": "local"}, "engine='local'"),
    ],
)
def test_options_that_clash(spark, options, cause):
    for data in ([[1]], frame_of(spark, [[1]])):
        with pytest.raises(sr.InputError, match=cause):
            sr.mine(data, **options)


def test_the_callers_session_and_cache_stay_as_they_were(spark):
    frame, before = frame_of(spark, random_baskets()).cache(), dict(spark.conf.getAll)
    try:
        assert len(sr.mine(frame, engine="spark"))
        assert frame.storageLevel.useMemory
        assert (spark.conf.getAll, frame.count()) == (before, 400)
    finally:
        frame.unpersist()


def test_executors_that_lack_the_package(spark):
    def fail(batches):
        raise ModuleNotFoundError("No module named 'numba'")
        yield

    with pytest.raises(sr.InputError, match="lacks numba"):
        sr.mine(frame_of(spark, [[1]]).mapInArrow(fail, "items array<long>"))
