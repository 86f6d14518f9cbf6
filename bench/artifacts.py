"""The things that are timed: the program, the Rust examples, and both packages laid out as they are installed."""

import compileall
import importlib
import json
import os
import shutil
import subprocess
import sys
from functools import cached_property
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
LIBRARY = "dylib" if sys.platform == "darwin" else "so"


class Skipped(Exception):
    """Ends a benchmark that lacks something. The figures that it has yielded stand."""


def build() -> Path:
    """All in one command, so that the dependencies are compiled once."""
    targets = ["--workspace", "--lib", "--bin", "upheld", "--example", "trials", "--example", "evaluate"]
    env = {**os.environ, "PYO3_BUILD_EXTENSION_MODULE": "1"}
    subprocess.run(["cargo", "build", "--locked", "--release", *targets], cwd=ROOT, env=env, check=True)
    return ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "release"


class Artifacts:
    def __init__(self, built: Path, scratch: Path) -> None:
        self.built, self.scratch = built, scratch

    def path(self, name: str) -> Path:
        if not (self.built / name).is_file():
            raise Skipped(f"{name} is not built")
        return self.built / name

    @cached_property
    def site(self) -> Path:
        """A folder that holds the Python package."""
        native, package = self.path(f"libupheld_python.{LIBRARY}"), self.scratch / "site/upheld"
        shutil.copytree(ROOT / "bindings/python/upheld", package)
        shutil.copy(native, package / "_native.abi3.so")
        compileall.compile_dir(package, quiet=1)
        return package.parent

    @cached_property
    def python(self) -> Any:
        sys.path.insert(0, str(self.site))
        return importlib.import_module("upheld")

    @cached_property
    def node_project(self) -> Path:
        """A folder whose scripts can import the npm package."""
        addon, package = self.path(f"libupheld_node.{LIBRARY}"), self.scratch / "node/node_modules/upheld"
        dist = package / Path(json.loads((ROOT / "package.json").read_bytes())["main"]).parent
        subprocess.run([ROOT / "scripts/install-node"], stdout=sys.stderr, check=True)
        subprocess.run([ROOT / "node_modules/.bin/tsc", "-p", ROOT / "bindings/node", "--outDir", dist], check=True)
        platform = subprocess.check_output(["node", "-p", "`${process.platform}-${process.arch}`"], text=True).strip()
        shutil.copy(addon, dist / f"upheld.{platform}.node")
        shutil.copy(ROOT / "package.json", package)
        return package.parent.parent

    @cached_property
    def spark_python(self) -> Path:
        """A Python that has PySpark, which is too large to install for every benchmark."""
        if not shutil.which("java") or sys.version_info < (3, 11):
            raise Skipped("Spark needs Java 17 and Python 3.11, or later")
        tools = ROOT / "target/spark-venv/bin"
        if not (tools / "pip").exists():
            subprocess.run([sys.executable, "-m", "venv", tools.parent], check=True)
        options = ["--quiet", "--disable-pip-version-check", "--no-compile", "--requirement"]
        subprocess.run([tools / "pip", "install", *options, ROOT / "tests/spark/requirements.txt"], check=True)
        return tools / "python"
