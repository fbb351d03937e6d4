"""Threads, forks, pickles, start-up and interruption."""

import os
import pickle
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from pictures import points_in, texture

import jetview as jv
from jetview.once import once
from jetview.parallel import Task, Workers
from jetview.threads import cpu_quota

IMAGE = texture((300, 290)).astype(np.float32)
POINTS = points_in(IMAGE.shape, 6000)
BANK = jv.GaborBank()


def everything(threads, bank=BANK):
    jets = bank.jets(IMAGE, POINTS, threads=threads)
    return (
        bank.transform(IMAGE, threads=threads),
        jets,
        bank.jets(IMAGE, POINTS[:150], threads=threads),
        bank.displacement(jets, jets[::-1], threads),
        bank.reconstruct(POINTS, jets, IMAGE.shape, threads=threads),
        jv.track([IMAGE, np.roll(IMAGE, 2, 1)], POINTS, threads).points,
    )


def same(a, b):
    return all(np.array_equal(x, y) for x, y in zip(a, b, strict=True))


def python(code, **environment):
    done = subprocess.run(
        [sys.executable, "-c", code],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=300,
    )
    return (done.stdout + done.stderr).strip()


def test_results_depend_on_neither_threads_nor_callers():
    serial = everything(1)
    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(lambda threads: same(everything(threads), serial), [1, 2, 3, 7] * 2))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="no fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_computes():
    expected = everything(2)
    if (child := os.fork()) == 0:
        signal.alarm(60)
        os._exit(0 if same(everything(2), expected) else 1)
    assert os.waitpid(child, 0)[1] == 0


def test_banks_and_responses_pickle():
    bank, responses = pickle.loads(pickle.dumps((BANK, BANK.responses(IMAGE))))
    assert bank == BANK and hash(bank) == hash(BANK)
    np.testing.assert_array_equal(responses.jets(POINTS), BANK.jets(IMAGE, POINTS))


def test_jets_need_neither_numba_nor_pillow():
    code = "import sys, jetview; jetview.GaborBank().jets([[1.0]], [[0, 0]]);"
    code += "print({'numba', 'PIL'} & set(sys.modules))"
    assert python(code) == "set()"


def test_the_environment_can_lower_the_instruction_set():
    code = "import jetview; print(jetview.system_info()['isa'])"
    assert python(code, JETVIEW_ISA="baseline") == "baseline"
    assert "'sse9' is not one" in python(code, JETVIEW_ISA="sse9")


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="no affinity")
def test_default_threads_respect_affinity():
    code = "import os, jetview; os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]);"
    code += "print(jetview.system_info()['threads'])"
    assert python(code) == "1"


@pytest.mark.parametrize(
    ("membership", "files", "cpus"),
    [
        ("0::/pod/box", {"pod/cpu.max": "250000 100000", "pod/box/cpu.max": "max 100000"}, 3),
        ("0::/", {"cpu.max": "50000 100000"}, 1),
        (
            "4:memory:/a\n3:cpu,cpuacct:/docker/x",
            {"cpu,cpuacct/cpu.cfs_quota_us": "200000", "cpu,cpuacct/cpu.cfs_period_us": "100000"},
            2,
        ),
        ("3:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 1024),
    ],
)
def test_container_quotas(tmp_path, membership, files, cpus):
    for name, text in (files | {"membership": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert cpu_quota(tmp_path / "membership", tmp_path) == cpus


def test_works_where_numba_cannot_cache(tmp_path):
    copy = shutil.copytree(
        Path(jv.__file__).parent, tmp_path / "jetview", ignore=shutil.ignore_patterns("__pycache__")
    )
    shutil.copy(jv._core.__file__, copy)
    (copy / "kernels/jit/__pycache__").touch()  # a file in the way stops root too
    code = (
        "import sys; sys.meta_path[:] = [f for f in sys.meta_path if 'ScikitBuild' not in str(f)];"
        "import jetview; print(jetview.relative_error([[1.0, 0]], [[0.5, 0]]), jetview.__file__)"
    )
    nowhere = "/dev/null/nowhere"
    output = python(
        code, PYTHONPATH=str(tmp_path), HOME=nowhere, XDG_CACHE_HOME=nowhere, NUMBA_CACHE_DIR=""
    )
    assert output == f"0.5 {copy / '__init__.py'}"


def test_lazy_values_are_built_once_under_threads():
    class Owner:
        @once
        def value(self):
            time.sleep(0.02)
            built.append(object())
            return built[-1]

    built, owner = [], Owner()
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda _: owner.value, range(8))) == built * 8


def test_a_first_job_on_many_threads_equals_one_on_a_single_thread():
    code = "import sys, jetview as jv; sys.setswitchinterval(1e-6);"
    code += "means = [jv.evaluate(jv.Toy().views(36, 2), threads=n).mean for n in (4, 1)];"
    assert python(code + "print(means[0] == means[1])") == "True"


def test_compiled_and_cached_kernels_give_the_same_errors(tmp_path):
    code = "import hashlib, jetview as jv; errors = jv.evaluate(jv.Toy().views(36, 6)).errors;"
    code += "print(hashlib.sha256(errors['E'].tobytes()).hexdigest(), 'numba' in sys.modules)"
    run = partial(python, "import sys;" + code, NUMBA_CACHE_DIR=str(tmp_path))
    digest, compiled = run().split()
    assert compiled == "True" and run() == f"{digest} False"
    (cache,) = tmp_path.rglob("*.o")
    cache.write_bytes(cache.read_bytes()[:-100])
    assert run() == f"{digest} True"


@pytest.mark.parametrize("threads", [1, 5])
def test_a_plan_keeps_its_order_and_frees_what_is_done(threads):
    random, done, seen = np.random.default_rng(0), [], []
    after = [set(random.integers(0, i, 3).tolist()) if i % 4 else set() for i in range(900)]
    plan = [Task(partial(done.append, i), own, 2) for i, own in enumerate(after)]
    with Workers(threads) as workers:
        workers.run_plan(plan, lambda *work: seen.append(work))
    assert all(done.index(j) < done.index(i) for i in range(900) for j in after[i])
    assert sorted(done) == list(range(900)) and not any(plan)
    assert seen == sorted(seen) and seen[-1] == (1800, 1800)


@pytest.mark.parametrize("threads", [1, 5])
def test_a_failed_task_ends_its_plan(threads):
    done = []
    plan = [Task(partial(done.append, i), [i - 1] * (i > 0)) for i in range(50)]
    plan[20] = Task(lambda: 1 / 0, [19])
    with pytest.raises(ZeroDivisionError), Workers(threads) as workers:
        workers.run_plan(plan)
    assert done == list(range(20))


def test_using_jetview_leaves_the_hosts_warnings_alone():
    code = (
        "import warnings, numpy, PIL.Image; before = list(warnings.filters); import jetview as jv;"
    )
    assert python(code + "jv.load_views, jv.Gallery; print(warnings.filters == before)") == "True"


@pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on the address space")
def test_a_lack_of_memory_is_explained():
    code = "import resource, numpy, jetview; image = numpy.zeros((16000, 16000), 'u1');"
    code += "resource.setrlimit(resource.RLIMIT_AS, (4 << 30,) * 2); jetview.GaborBank()"
    assert "needs 65.5 GB" in python(code + ".transform(image)")
    assert "not enough memory" in python(code + ".responses(image)")
