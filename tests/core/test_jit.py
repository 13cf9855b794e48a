"""Compiled code in the places where jobs run. Tests that edit the package work on a copy of it."""

import ast
import dis
import os
import pkgutil
import pwd
import shutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest
from numba.extending import is_jitted

import mcrel
from mcrel.jit import kernel_cache, kernel_files
from tests.common import ROOT
from tests.jobs.runs import write_card

# The kernel is in weights.py and its helper in entropy.py.
PROBE = (
    "from mcrel.tilted import NML, weights as w; print(w.log_weight(w.weights_of(NML(10**5, 2), 0), 0, 10**5), "
    "len(w.log_weight.stats.cache_hits))"
)


@pytest.fixture
def python(tmp_path):
    shutil.copytree(ROOT / "mcrel", tmp_path / "mcrel", ignore=shutil.ignore_patterns("__pycache__"))

    def start(*arguments, home=tmp_path):
        environment = {"PATH": os.environ["PATH"], "HOME": str(home), "PYTHONDONTWRITEBYTECODE": "1"}
        command = [sys.executable, *arguments]
        return subprocess.Popen(command, cwd=tmp_path, env=environment, stdout=subprocess.PIPE, text=True)

    return start


def output(process):
    text = process.communicate()[0]
    assert process.returncode == 0
    return text


@pytest.mark.slow
def test_editing_a_helper_leaves_no_stale_kernel_and_other_edits_compile_nothing(python, tmp_path):
    value, hits = output(python("-c", PROBE)).split()
    for unrelated in ("core/errors.py", "spins/walker.py", "tilted/ensembles.py"):
        with (tmp_path / "mcrel" / unrelated).open("a") as file:
            file.write("# A comment.\n")
    assert (hits, output(python("-c", PROBE)).split()) == ("0", [value, "1"])
    helper = tmp_path / "mcrel/jit/entropy.py"
    helper.write_text(helper.read_text().replace("else x * math.log(x)", "else 2 * x * math.log(x)"))
    assert output(python("-c", PROBE)).split()[0] != value


@pytest.mark.parametrize("ending", ["nbi", "nbc"])
@pytest.mark.slow
def test_a_damaged_cache_costs_one_compilation(python, tmp_path, ending):
    value = output(python("-c", PROBE)).split()[0]
    for damage in (lambda data: b"", lambda data: data[:-300] + bytes(100) + data[-200:]):
        for file in tmp_path.rglob(f"*.{ending}"):
            file.write_bytes(damage(file.read_bytes()))
        assert output(python("-c", PROBE)).split() == [value, "0"]
    assert output(python("-c", PROBE)).split() == [value, "1"]


@pytest.mark.slow
def test_code_for_another_cpu_is_never_loaded(python, tmp_path):
    """Both types took the same file name, and the other wrote last."""
    value = output(python("-c", PROBE)).split()[0]
    output(python("-c", "import os; os.environ['NUMBA_CPU_NAME'] = 'generic'; " + PROBE))
    [theirs] = tmp_path.rglob("weights.log_weight-*.2.nbc")
    theirs.replace(str(theirs).replace(".2.nbc", ".1.nbc"))
    assert output(python("-c", PROBE)).split() == [value, "0"]


@pytest.mark.slow
def test_a_full_home_folder_costs_only_the_cache(python):
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0)); "
    assert output(python("-c", full + PROBE)).split()[1] == "0"


@pytest.mark.slow
def test_kernels_take_nothing_from_a_file_whose_edits_would_go_unnoticed():
    checked = 0
    for found in pkgutil.walk_packages(mcrel.__path__, "mcrel."):
        if found.name == "mcrel.__main__":
            continue
        module = import_module(found.name)
        kernels = [value for value in vars(module).values() if is_jitted(value)]
        own = [kernel.py_func for kernel in kernels if kernel.__module__ == found.name]
        used = {op.argval for f in own for op in dis.get_instructions(f) if op.opname == "LOAD_GLOBAL"}
        for node in ast.walk(ast.parse(Path(module.__file__).read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("mcrel"):
                for name in used.intersection(alias.name for alias in node.names):
                    source = sys.modules.get(f"{node.module}.{name}") or sys.modules[node.module]
                    assert Path(source.__file__) in kernel_files(found.name.split(".")[1]), (found.name, name)
                    checked += 1
    assert checked > 50


@pytest.mark.slow
def test_eight_processes_share_an_empty_cache(python, tmp_path):
    write_card(tmp_path / "card.toml")
    processes = [python("-m", "mcrel", "run", "card.toml", "-o", f"{index}.h5") for index in range(8)]
    assert len({output(process).split("Result")[0] for process in processes}) == 1


@pytest.mark.slow
def test_a_run_needs_no_writable_install_or_home(python, tmp_path):
    # Files in the place of the folders stop root too, which permissions do not.
    for folder in [path for path in tmp_path.glob("mcrel/**") if path.is_dir()]:
        (folder / "__pycache__").touch()
    (tmp_path / "home").touch()
    write_card(tmp_path / "card.toml")
    assert "Figure:" in output(python("-m", "mcrel", "run", "card.toml", home=tmp_path / "home"))


def test_with_no_home_the_cache_makes_no_folder_here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(pwd, "getpwuid", {}.__getitem__)
    for name in ("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"):
        monkeypatch.delenv(name, raising=False)
    assert kernel_cache.cache_root.__wrapped__().is_relative_to(kernel_cache.PACKAGE)
    assert not list(tmp_path.iterdir())
