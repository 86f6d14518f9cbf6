#!/usr/bin/env python3
"""The steps of .github/workflows/release.yml that need no account. None of them compiles Rust or publishes."""

import argparse
import hashlib
import inspect
import json
import os
import shutil
import subprocess
import sys
import tempfile
import venv
from collections.abc import Callable
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
MANIFEST: dict[str, Any] = json.loads((ROOT / "package.json").read_bytes())
VERSION: str = MANIFEST["version"]
LICENSES = ["LICENSE-APACHE", "LICENSE-MIT"]
IS_WINDOWS = sys.platform == "win32"
PROGRAM = "upheld.exe" if IS_WINDOWS else "upheld"
CONTRACT = ROOT / "examples/refund-desk/upheld.yaml"
TRACE = ROOT / "examples/refund-desk/traces/double-refund.json"


def run(program: str | Path, *args: str | Path, cwd: Path = ROOT, exits: int = 0) -> str:
    # On Windows, npm is a batch file that only `which` finds.
    done = subprocess.run([shutil.which(program) or program, *args], cwd=cwd, stdout=subprocess.PIPE, encoding="utf-8")
    if done.returncode != exits:
        sys.exit(f"{done.stdout}{program} exited with {done.returncode}, not {exits}")
    return done.stdout.strip()


def platform() -> str:
    """As Node names it, such as `linux-x64`."""
    return run("node", "-p", "[process.platform, process.arch].join('-')")


def check(tag: str) -> None:
    """Fail unless the tag is `v` and the version of every crate and package."""
    # The wheel takes its version from its crate.
    crates = json.loads(run("cargo", "metadata", "--no-deps", "--format-version", "1"))["packages"]
    versions = {crate["name"]: crate["version"] for crate in crates}
    versions["package.json"] = VERSION
    versions["package-lock.json"] = json.loads((ROOT / "package-lock.json").read_bytes())["version"]
    if others := [f"{name} is {version}" for name, version in versions.items() if f"v{version}" != tag]:
        sys.exit(f"the tag is {tag!r}, but {', '.join(others)}")


def program(file: str, out: Path, scratch: Path) -> None:
    """Archive the program that was built for this platform."""
    name = f"upheld-{VERSION}-{platform()}"
    (scratch / name).mkdir()
    shutil.copy(file, scratch / name / PROGRAM)
    for document in ["README.md", *LICENSES]:
        shutil.copy(ROOT / document, scratch / name)
    shutil.make_archive(str(out / "programs" / name), "zip" if IS_WINDOWS else "gztar", scratch, name)


def pack(folder: Path, manifest: dict[str, Any], out: Path) -> None:
    # npm's provenance must name the repository that ran the workflow.
    if repository := os.environ.get("GITHUB_REPOSITORY"):
        url = f"git+{os.environ['GITHUB_SERVER_URL']}/{repository}.git"
        manifest = {**manifest, "repository": {"type": "git", "url": url}}
    (folder / "package.json").write_text(json.dumps(manifest, indent=2) + "\n", "utf-8")
    for name in LICENSES:
        shutil.copy(ROOT / name, folder)
    (out / "npm").mkdir(parents=True, exist_ok=True)
    run("npm", "pack", "--loglevel=error", "--pack-destination", out / "npm", cwd=folder)


def addon(file: str, out: Path, scratch: Path) -> None:
    """Pack the addon that was built for this platform as an npm package."""
    system, cpu = platform().split("-")
    shutil.copy(file, scratch / "upheld.node")
    manifest = {"name": f"upheld-{system}-{cpu}", "description": f"upheld's engine for {system} on {cpu}"}
    fit = {"os": [system], "cpu": [cpu], **({"libc": ["glibc"]} if system == "linux" else {})}
    common = {key: MANIFEST[key] for key in ("version", "license", "engines")}
    pack(scratch, {**manifest, **common, **fit, "main": "upheld.node"}, out)


def package(out: Path, scratch: Path) -> None:
    """Pack the main npm package, which holds no addon and depends on each that was packed."""
    suffix = f"-{VERSION}.tgz"
    addons = sorted(path.name.removesuffix(suffix) for path in out.glob(f"npm/upheld-*{suffix}"))
    if not addons:
        sys.exit(f"there is no addon package in {out / 'npm'}")
    run(ROOT / "scripts/install-node")
    run(ROOT / "node_modules/.bin/tsc", "-p", "bindings/node", "--outDir", (scratch / MANIFEST["main"]).parent)
    for name in ["README.md", *MANIFEST["files"]]:
        if (ROOT / name).is_file():
            (scratch / name).parent.mkdir(exist_ok=True)
            shutil.copy(ROOT / name, scratch / name)
    # The repository's own manifest names no addon, because an install from git builds one.
    manifest = {key: value for key, value in MANIFEST.items() if key not in ("scripts", "devDependencies")}
    pack(scratch, {**manifest, "optionalDependencies": dict.fromkeys(addons, VERSION)}, out)


def checksums(out: Path) -> None:
    """List the SHA-256 of every file, under the name that it has among a release's downloads."""
    lines = (f"{hashlib.sha256(path.read_bytes()).hexdigest()}  {path.name}\n" for path in sorted(out.glob("*/*")))
    (out / "SHA256SUMS").write_text("".join(lines), "utf-8")


def catches_the_refund(installed: Path) -> None:
    if "issue_refund called 2" not in run(installed, "check", "-c", CONTRACT, TRACE, exits=1):
        sys.exit(f"{installed} missed the double refund")


def try_program(out: Path, scratch: Path) -> None:
    """Unpack this platform's program, and catch a double refund with it."""
    name = f"upheld-{VERSION}-{platform()}"
    shutil.unpack_archive(out / "programs" / (name + (".zip" if IS_WINDOWS else ".tar.gz")), scratch)
    catches_the_refund(scratch / name / PROGRAM)


def try_wheel(out: Path, scratch: Path) -> None:
    """The same, with the wheel in a new environment."""
    venv.create(scratch, with_pip=True)
    tools = scratch / ("Scripts" if IS_WINDOWS else "bin")
    source = ["--no-index", "--only-binary=:all:", f"--find-links={out / 'pypi'}"]
    run(tools / "pip", "install", "--disable-pip-version-check", *source, f"upheld=={VERSION}")
    catches_the_refund(tools / PROGRAM)


def try_npm(out: Path, scratch: Path) -> None:
    """The same, with the npm packages in a new project."""
    (scratch / "package.json").write_text('{"private": true}', "utf-8")
    tarballs = [out / f"npm/{name}-{VERSION}.tgz" for name in ("upheld", f"upheld-{platform()}")]
    run("npm", "install", "--offline", "--no-audit", "--no-fund", *tarballs, cwd=scratch)
    script = """const [contract, trace] = process.argv.slice(1);
    const { Contract } = require("upheld");
    Contract.load(contract).check(trace).then(({ summary }) => console.log(String(summary.hard_fail)));"""
    if run("node", "-e", script, CONTRACT, TRACE, cwd=scratch) != "1":
        sys.exit("the npm package missed the double refund")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=ROOT / "target/dist", help="the folder of the release's files")
    commands = parser.add_subparsers(required=True, metavar="STEP")
    steps: list[Callable[..., None]] = [check, program, addon, package, checksums, try_program, try_wheel, try_npm]
    for step in steps:
        command = commands.add_parser(step.__name__.replace("_", "-"), help=step.__doc__)
        command.set_defaults(step=step)
        for name in {"tag", "file"} & set(inspect.signature(step).parameters):
            command.add_argument(name)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        known = {**vars(args), "out": args.out.resolve(), "scratch": Path(scratch)}
        args.step(*(known[name] for name in inspect.signature(args.step).parameters))


if __name__ == "__main__":
    main()
