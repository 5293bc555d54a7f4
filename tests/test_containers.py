"""What containers and other platforms lack. Cgroups, missing semaphores and macOS are mocks."""

import errno
import getpass
import multiprocessing
import os
import runpy
import sys
import time

import pytest
import torch

from textcnn import console
from textcnn.batch import workers
from textcnn.runtime import cores

from helpers import shell

PYTHON = [sys.executable]

KERNELS = """
from textcnn.runtime.kernels.jit import kernel

@kernel()
def double(x):
    return 2 * x
"""
CALL = "from doubling import double; print(double(21), 'read' if double.stats.cache_hits else 'compiled')"


@pytest.fixture
def call_kernel(tmp_path):
    """In a new process, whose cache is beside the source unless NUMBA_CACHE_DIR is given."""
    (tmp_path / "doubling.py").write_text(KERNELS, "utf-8")
    home = dict.fromkeys(("HOME", "XDG_CACHE_HOME"), str(tmp_path / "doubling.py"))  # No folder can be made there.

    def call(program=PYTHON, before="", **env):
        env = home | {"NUMBA_CACHE_DIR": ""} | env
        return shell("-c", before + CALL, program=program, cwd=tmp_path, env=env).out.strip()

    return call


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's permissions")
def test_kernels_that_were_compiled_into_an_image_are_read_by_a_user_who_cannot_write_there(call_kernel, tmp_path):
    assert call_kernel(before="import os; os.umask(0o022); ") == "42 compiled"
    [file] = tmp_path.glob("__pycache__/*.kernel")
    assert file.stat().st_mode & 0o004
    file.parent.chmod(0o555)
    as_user = ["setpriv", "--bounding-set=-dac_override", *PYTHON] if os.geteuid() == 0 else PYTHON
    shell("-c", "open('__pycache__/probe', 'w')", program=as_user, cwd=tmp_path, ok=False)
    assert call_kernel(as_user) == "42 read"
    assert call_kernel(as_user, NUMBA_CACHE_DIR=str(tmp_path / "writable")) == "42 read"


def test_a_damaged_or_outdated_kernel_is_compiled_again(call_kernel, tmp_path):
    call_kernel()
    [file] = tmp_path.glob("__pycache__/*.kernel")
    sound = file.read_bytes()
    for damaged in (b"", sound[:1000] + bytes(8) + sound[1008:]):
        file.write_bytes(damaged)
        assert call_kernel() == "42 compiled"
    assert call_kernel() == "42 read"
    (tmp_path / "doubling.py").write_text(KERNELS.replace("2 * x", "20 * x"), "utf-8")
    assert call_kernel() == "420 compiled"


@pytest.mark.skipif(os.name != "posix", reason="needs a limit on the size of files")
def test_a_kernel_runs_on_a_full_disk_and_leaves_no_part_of_a_file(call_kernel, tmp_path):
    fill_the_disk = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)); "
    assert call_kernel([*PYTHON, "-B"], before=fill_the_disk) == "42 compiled"
    assert not list(tmp_path.glob("__pycache__/*"))


ON_MACOS = """
import sys
from concurrent.futures import ThreadPoolExecutor
import numba, numpy as np
from textcnn.runtime.kernels.jit import kernel

def count(values):
    for i in numba.prange(len(values)):
        values[i] += 1

sys.platform, actual = "darwin", sys.platform
count = kernel(parallel=True)(count)
sys.platform = actual
arrays = np.zeros((4, 500_000))
with ThreadPoolExecutor(4) as pool:
    list(pool.map(lambda values: [count(values) for _ in range(100)], arrays))
print(numba.threading_layer() != "omp", (arrays == 100).all())
"""


def test_on_macos_parallel_kernels_avoid_openmp_and_threads_may_share_them(tmp_path):
    (tmp_path / "script.py").write_text(ON_MACOS, "utf-8")
    assert shell("script.py", program=PYTHON, cwd=tmp_path).out.split() == ["True", "True"]


V1 = "5:memory:/docker/abc\n4:cpu,cpuacct:/docker/abc\n3:cpuset:/\n0::/\n"


@pytest.mark.parametrize(
    ("memberships", "files", "expected"),
    [
        ("0::/\n", {"cpu.max": "150000 100000"}, 2),
        ("0::/\n", {"cpu.max": "10000 100000"}, 1),
        ("0::/\n", {"cpu.max": "max 100000"}, 12),
        ("0::/\n", {"cpu.max": "6400000 100000"}, 12),
        ("0::/a.slice/b:c\n", {"a.slice/cpu.max": "300000 100000", "a.slice/b:c/cpu.max": "500000 100000"}, 3),
        (V1, {"cpu/cpu.cfs_quota_us": "400000", "cpu/cpu.cfs_period_us": "100000"}, 4),
        (V1, {"cpu/docker/abc/cpu.cfs_quota_us": "100000", "cpu/docker/abc/cpu.cfs_period_us": "50000"}, 2),
        (V1, {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 12),
        (None, {}, 12),
    ],
)
@pytest.mark.skipif(os.name != "posix", reason="has colons in file names")
def test_jobs_keep_to_the_cpu_quota(monkeypatch, tmp_path, memberships, files, expected):
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content + "\n", "ascii")
    if memberships:
        (tmp_path / "cgroup").write_text(memberships, "ascii")
    monkeypatch.setattr(cores, "MEMBERSHIPS", tmp_path / "cgroup")
    monkeypatch.setattr(cores, "CGROUPS", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(12), raising=False)
    assert workers.default_jobs() == expected


def test_torch_keeps_to_the_cpu_quota_unless_its_threads_are_given(monkeypatch):

    monkeypatch.setattr(cores, "usable_cores", lambda: 3)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 64)
    monkeypatch.setattr(torch, "set_num_threads", (counts := []).append)
    monkeypatch.delitem(sys.modules, "textcnn.models.devices", raising=False)
    monkeypatch.setenv("OMP_NUM_THREADS", "64")
    runpy.run_module("textcnn.models.devices")
    assert counts == []
    monkeypatch.delenv("OMP_NUM_THREADS")
    runpy.run_module("textcnn.models.devices")
    assert counts == [3]


def with_process_id(batch):
    return batch, os.getpid()


@pytest.mark.parametrize("error", [OSError(errno.ENOSYS, "Function not implemented"), PermissionError()])
def test_without_semaphores_one_process_does_the_job(monkeypatch, error):
    def fail(*_, **__):
        raise error

    monkeypatch.setattr("multiprocessing.synchronize.SemLock.__init__", fail)
    monkeypatch.setattr(time, "process_time", iter(range(100)).__next__)
    assert list(workers.map_batches(with_process_id, range(9), 2)) == [(batch, os.getpid()) for batch in range(9)]


@pytest.mark.parametrize(("method", "batches_alone"), [("fork", 0), ("spawn", 8)])
def test_workers_start_once_the_job_has_cost_as_much_as_they_will(monkeypatch, method, batches_alone):
    """Starting this process took two seconds, and a batch takes one."""
    monkeypatch.setattr(time, "process_time", iter(range(2, 100)).__next__)
    monkeypatch.setattr(multiprocessing, "get_start_method", lambda: method)
    monkeypatch.setattr(workers, "_map_in_processes", lambda _, batches, jobs: ["worker" for _ in batches])
    places = list(workers.map_batches(lambda _: "here", range(10), jobs=4))
    assert places == ["here"] * batches_alone + ["worker"] * (10 - batches_alone)


@pytest.mark.skipif(os.name != "posix", reason="needs user ids")
def test_a_command_names_a_user_who_has_no_name(monkeypatch):
    monkeypatch.setattr(os, "environ", {})
    monkeypatch.setattr(os, "getuid", lambda: 2**31 - 7)
    with pytest.raises((KeyError, OSError)):
        getpass.getuser()
    console.prepare()
    assert getpass.getuser() == "unknown"
