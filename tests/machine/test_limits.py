"""The CPUs and the memory that the process may use."""

import os
import re
import resource
import subprocess
import sys

import pytest
from problems import documents

import mmlr_fast
from mmlr_fast._kernels.machine import Team
from mmlr_fast._machine import cgroups, cpus
from mmlr_fast._machine.memory import available_memory, total_memory
from mmlr_fast.sklearn import MMLRClassifier


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """Eight CPUs, and a process in /slurm/job of version 1's and version 2's groups."""
    (tmp_path / "cgroup").write_text(
        "4:memory:/slurm/job\n2:cpu,cpuacct:/slurm/job\n0::/slurm/job\n"
    )
    (tmp_path / "mountinfo").write_text(
        f"30 1 0:1 / {tmp_path}/v2 rw shared:4 - cgroup2 cgroup2 rw\n"
        f"31 1 0:2 / {tmp_path}/cpu rw - cgroup cgroup rw,cpu,cpuacct\n"
        f"32 1 0:3 /slurm {tmp_path}/memory rw - cgroup cgroup rw,memory\n"
        f"33 1 0:4 / {tmp_path}/other rw - ext4 /dev/disk rw\n"
    )
    monkeypatch.setattr(cgroups, "_PROCESS", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(8)), raising=False)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)

    def limit(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text + "\n")

    return limit


def quota(folder, microseconds):
    return {f"{folder}/cpu.cfs_quota_us": microseconds, f"{folder}/cpu.cfs_period_us": "100000"}


@pytest.mark.parametrize(
    ("files", "limit", "n_jobs", "expected"),
    [
        ({}, "", None, 8),
        ({}, "3,1", None, 3),
        ({}, "0", None, 8),
        ({}, "3", -1, 8),
        ({}, "3", 5, 5),
        ({}, "", -2, 7),
        ({"v2/cpu.max": "max 100000"}, "", None, 8),
        ({"v2/cpu.max": "150000 100000"}, "", None, 2),
        ({"v2/slurm/job/cpu.max": "300000 100000"}, "", None, 3),
        ({"v2/slurm/job/cpu.max": "max 100000", "v2/slurm/cpu.max": "50000 100000"}, "", None, 1),
        ({"v2/slurm/another/cpu.max": "100000 100000"}, "", None, 8),
        (quota("cpu", "-1"), "", None, 8),
        (quota("cpu", "-1") | quota("cpu/slurm/job", "400000"), "", -1, 4),
    ],
)
def test_thread_counts_respect_the_limits(files, limit, n_jobs, expected, machine, monkeypatch):
    machine(files)
    monkeypatch.setenv("OMP_NUM_THREADS", limit)
    assert cpus.thread_count(n_jobs, useful=64) == expected


@pytest.mark.parametrize(
    "name",
    [
        "v2/slurm/job/memory.max",
        "v2/slurm/memory.max",
        "v2/slurm/job/memory.high",
        "memory/job/memory.limit_in_bytes",
        "memory/memory.limit_in_bytes",
    ],
)
def test_any_group_above_the_process_limits_its_memory(machine, name):
    machine({"v2/memory.max": "max", name: "12345678"})
    assert cgroups.memory_limit() == 12345678
    assert available_memory() < total_memory() == 12345678


@pytest.mark.parametrize("kind", [resource.RLIMIT_AS, resource.RLIMIT_DATA])
def test_ulimit_limits_the_memory(kind, monkeypatch):
    none = resource.RLIM_INFINITY
    monkeypatch.setattr(
        resource, "getrlimit", lambda asked: (1000 if asked == kind else none, none)
    )
    assert available_memory() <= 1000


def test_words_that_outgrow_the_memory_get_a_size_and_a_remedy(child_environment):
    script = """
import itertools, resource, mmlr_fast
size = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (size + (80 << 20),) * 2)
texts = (" ".join(f"w{n}x{k}" for k in range(500)) for n in itertools.count())
mmlr_fast.Vectorizer(n_jobs=1).fit(texts)
"""
    command = [sys.executable, "-c", script]
    done = subprocess.run(command, env=child_environment, capture_output=True, text=True)
    last_line = done.stderr.splitlines()[-1]
    assert re.match(
        r"MemoryError: .* texts with [\d,]+ words need .* MiB .* fewer texts", last_line
    )


def test_words_are_refused_before_a_control_group_ends_the_process(machine, monkeypatch):
    machine({"v2/memory.max": "1000"})
    monkeypatch.setattr("mmlr_fast._machine.memory.ALWAYS_FITS", 1000)
    with pytest.raises(MemoryError, match="the tables for 500 texts with 1,500 words need"):
        mmlr_fast.Vectorizer().fit(["some more words"] * 500)


def test_a_model_predicts_with_the_threads_of_the_present_machine(machine, monkeypatch, tmp_path):
    X, y = documents(40_000, 60, 9, length=40)
    mmlr_fast.fit(X[:200], y[:200], n_jobs=64).save(tmp_path / "model")
    sizes = []
    monkeypatch.setattr(mmlr_fast.model, "Team", lambda size: sizes.append(size) or Team(size))
    machine({"v2/cpu.max": "300000 100000"})
    estimator = MMLRClassifier.from_model(mmlr_fast.load(tmp_path / "model"))
    estimator.predict(X)
    estimator.set_params(n_jobs=2).model_.predict_top_k(X, 2)
    estimator.n_jobs = 1
    estimator.predict(X)
    assert sizes == [3, 2, 1]
