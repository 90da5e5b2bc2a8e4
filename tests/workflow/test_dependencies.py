"""However users' code reaches a value, a change to it is noticed. This drives the stages without Snakemake."""

import py_compile
from contextlib import closing

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from wgslbench.stages.builder import Builder, Effort
from wgslbench.stages.values import Failure
from wgslbench.store.tensors import read_tensors
from wgslbench.store.workspace import Workspace
from wgslbench.worker.pool import WorkerPool

from tests.support import Project, floats

CONTRACT = """from wgslbench.kernel import Op
OP = Op("Foo", {"x": ("float32",)}, infer=lambda problem: {"y": problem.inputs["x"]})
"""
REFERENCE = """import functools, glob, importlib.util, json, os, pathlib, runpy, subprocess, sys
import numpy as np
from concurrent.futures import ThreadPoolExecutor

{prelude}

def reference(problem, inputs):
    return {{"y": np.full(problem.outputs["y"].shape, {expression}, np.float32)}}
"""
BY_LOCATION = """spec = importlib.util.spec_from_file_location("far", "../far.py")
far = importlib.util.module_from_spec(spec)
spec.loader.exec_module(far)"""


@pytest.fixture(scope="module")
def workers():
    pool = WorkerPool()
    yield pool
    pool.close()


class Foo(Project):
    """Two ops with two cases each, whose references all give one number."""

    def __init__(self, root, workers, expression, prelude=""):
        super().__init__(root)
        self.workers = workers
        self.write("kernels/__init__.py", "")
        for op in ("foo", "bar"):
            self.write(f"kernels/{op}/__init__.py", CONTRACT)
            self.write(f"kernels/{op}/plan.py", "ROUTES = []")
            self.write(f"kernels/{op}/reference.py", REFERENCE.format(prelude=prelude, expression=expression))
            self.set_cases(op, [{"name": str(size), "inputs": {"x": floats(size)}} for size in (1, 2)])

    def numbers(self, effort=Effort.MAKE):
        """What each case gets in a new run."""
        builder, found = Builder(Workspace(self.root), self.workers), set()
        for case in builder.workspace.listing.cases:
            data = builder.data(case, builder.contract(case, Effort.MAKE), effort)
            if isinstance(data, Failure):
                found.add(data.message)
            else:
                found.add(data and float(read_tensors(self.root / "artifacts" / data.own.reference)["y"][0]))
        return found


@pytest.mark.parametrize(
    ("file", "text", "expression", "prelude"),
    [
        ("n.txt", "{}", "open('n.txt').read()", ""),
        ("../n.txt", "{}", "(pathlib.Path(__file__).resolve().parents[3] / 'n.txt').read_text()", ""),
        ("n.txt", "{}", "N", "N = np.loadtxt('n.txt')"),
        ("n.txt", "{}", "once()", "once = functools.cache(lambda: np.loadtxt('n.txt'))"),
        ("n.txt", "{}", "ThreadPoolExecutor().submit(np.loadtxt, 'n.txt').result()", ""),
        ("n.txt", "{}", "os.read(os.open('n.txt', os.O_RDONLY), 9)", ""),
        ("helper.py", "N = {}", "__import__('helper').N", ""),
        ("helper.py", "N = {}", "importlib.import_module('helper').N", ""),
        ("helper.py", "N = {}", "runpy.run_path('helper.py')['N']", ""),
        ("kernels/common/n.py", "N = {}", "N", "from ..common.n import N"),
        ("kernels/common/n.py", "N = {}", "N", "from kernels.common.n import N"),
        ("../lib/deep/n.py", "N = {}", "N", "sys.path.insert(0, '../lib')\nfrom deep.n import N"),
        ("../far.py", "N = {}", "far.N", BY_LOCATION),
    ],
)
def test_an_edit_is_noticed_and_its_undo_is_cached(tmp_path, workers, file, text, expression, prelude):
    foo = Foo(tmp_path / "workspace", workers, f"float({expression})", prelude)
    for number in (1, 2):
        foo.write(file, text.format(number))
        assert foo.numbers() == {number}
    foo.write(file, text.format(1))
    assert foo.numbers(Effort.LOOK) == {1}


@pytest.mark.parametrize(
    ("file", "expression", "prelude"),
    [
        ("data/n", "os.path.exists('data/n')", ""),
        ("data/n", "pathlib.Path('data/n').is_file()", ""),
        ("data/n", "len(glob.glob('data/*'))", ""),
        ("data/n", "len(os.listdir('data'))", ""),
        ("extra.py", "N", "try:\n    from extra import N\nexcept ImportError:\n    N = 0"),
        ("kernels/extra.py", "N", "try:\n    from ..extra import N\nexcept ImportError:\n    N = 0"),
        ("helper/__init__.py", "N", "from helper import N"),
    ],
)
def test_a_file_that_appears_is_noticed(tmp_path, workers, file, expression, prelude):
    foo = Foo(tmp_path, workers, expression, prelude)
    (tmp_path / "data").mkdir()
    foo.write("helper.py", "N = 0")
    assert foo.numbers() == foo.numbers(Effort.LOOK) == {0}
    foo.write(file, "N = 1")
    assert foo.numbers() == {1}


@pytest.mark.parametrize(
    "expression",
    [
        "__import__('pyarrow.parquet').parquet.read_table('n.parquet')[0][0].as_py()",
        "float(subprocess.getoutput('cat n'))",
    ],
    ids=["native code", "another process"],
)
def test_what_cannot_be_watched_is_done_in_every_run(tmp_path, workers, expression):
    foo = Foo(tmp_path, workers, expression)
    for number in (1, 2):
        foo.write("n", str(number))
        pq.write_table(pa.table({"n": [number]}), tmp_path / "n.parquet")
        assert foo.numbers() == {number}


def test_a_link_that_is_turned_elsewhere_is_noticed(tmp_path, workers):
    foo = Foo(tmp_path, workers, "np.load(os.path.realpath('n.npy'))")
    for number in (1, 2):
        np.save(tmp_path / f"{number}.npy", number)
        (tmp_path / "n.npy").unlink(missing_ok=True)
        (tmp_path / "n.npy").symlink_to(f"{number}.npy")
        assert foo.numbers() == {number}


def test_a_copied_workspace_reads_what_lies_beside_it(tmp_path, workers):
    foo = Foo(tmp_path / "1" / "workspace", workers, "np.loadtxt(pathlib.Path(__file__).parents[3] / 'n.txt')")
    for number in (1, 2):
        foo.write("../n.txt", str(number))
        assert foo.numbers() == {number}
        foo.root = foo.copy_to(tmp_path / str(number + 1) / "workspace").root


def test_a_file_that_is_saved_while_it_is_used_is_not_trusted_even_once_it_is_back(tmp_path, workers):
    prelude = "def saved(n):\n    os.path.exists('../armed') and pathlib.Path('n').open('r+').write(n)\n    return 0"
    foo = Foo(tmp_path / "workspace", workers, "saved('2') + float(open('n').read()) + saved('1')", prelude)
    foo.write("n", "1")
    foo.write("../armed", "")
    assert foo.numbers() == {2}
    assert foo.numbers(Effort.LOOK) == {None}


def test_bytecode_of_the_same_date_and_size_hides_no_edit(tmp_path, workers):
    foo = Foo(tmp_path, workers, "N", "from helper import N")
    foo.write("helper.py", "N = 1")
    py_compile.compile(tmp_path / "helper.py", invalidation_mode=py_compile.PycInvalidationMode.UNCHECKED_HASH)
    foo.write("helper.py", "N = 2")
    assert foo.numbers() == {2}


def test_a_variable_of_the_environment_counts(tmp_path, monkeypatch):
    for number in (1, 2):
        monkeypatch.setenv("FOO_NUMBER", str(number))
        with closing(WorkerPool()) as workers:
            foo = Foo(tmp_path, workers, "float(os.environ.get('FOO_NUMBER'))")
            assert foo.numbers() == foo.numbers(Effort.LOOK) == {number}


def test_an_installed_package_counts_by_its_version_and_those_that_it_requires(tmp_path, monkeypatch):
    def install(name, version, text, requires=""):
        site.write(f"{name}/__init__.py", text)
        site.write(f"{name}.dist-info/METADATA", f"Name: {name}\nVersion: {version}\n{requires}")
        site.write(f"{name}.dist-info/RECORD", f"{name}/__init__.py,,\n")

    def numbers(effort=Effort.MAKE):
        with closing(WorkerPool()) as workers:
            return Foo(tmp_path / "workspace", workers, "outer.number()", "import outer").numbers(effort)

    site = Project(tmp_path / "site")
    site.root.mkdir()
    monkeypatch.syspath_prepend(site.root)
    assert ["No module named 'outer'" in message for message in numbers()] == [True, True]
    install("inner", 1, "N = 1")
    install("outer", 1, "from inner import N\nnumber = lambda: N", "Requires-Dist: inner>=1")
    assert numbers() == {1}
    install("inner", 1, "N = 2")
    assert numbers(Effort.LOOK) == {1}
    install("inner", 2, "N = 2")
    assert numbers() == {2}
