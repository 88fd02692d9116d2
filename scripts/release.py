"""Builds this machine's release archive and wheel into dist/. It needs cargo and maturin."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
NOTICES = ROOT / "LICENSE-THIRD-PARTY"
LICENCE_NAMES = ("licen", "copying", "notice", "unlicense")
SHELLS = {"bash": "moodnet.bash", "zsh": "_moodnet", "fish": "moodnet.fish"}
GLIBC_NOTICE = """\
The Linux archive's binary holds the GNU C Library (LGPL-2.1-or-later), whose source is at
https://sourceware.org/glibc/. Building moodnet from its source links it to any other version.
"""


def run(*command: str | Path, **variables: str) -> str:
    environment = {**os.environ, **variables}
    return subprocess.run(
        command, cwd=ROOT, env=environment, check=True, stdout=subprocess.PIPE, encoding="utf8"
    ).stdout


def third_party_notices(packages: list[dict[str, Any]], target: str) -> str:
    """The licence texts of every crate that is linked in, each once."""
    tree = ["cargo", "tree", "--locked", "--package=moodnet-python", f"--target={target}"]
    lines = run(*tree, "--edges=normal,no-proc-macro", "--prefix=none").splitlines()
    linked = {tuple(line.split()[:2]) for line in lines}
    crates_by_text: dict[str, list[str]] = {}
    for package in packages:
        if package["source"] and (package["name"], f"v{package['version']}") in linked:
            files = sorted(Path(package["manifest_path"]).parent.rglob("*"))
            texts = {
                file.read_text("utf8", "replace").strip(): None
                for file in files
                if file.name.lower().startswith(LICENCE_NAMES)
                and file.suffix != ".rs"
                and file.is_file()
            }
            for text in texts or ["These crates name their licence, and hold no copy of it."]:
                crate = f"{package['name']} {package['version']} ({package['license']})"
                crates_by_text.setdefault(text, []).append(crate)
    sections = ["\n".join([*crates, "", text, ""]) for text, crates in crates_by_text.items()]
    start = "moodnet holds these crates, unchanged. Each one's source is at https://crates.io.\n"
    return f"\n{'=' * 80}\n".join([start + GLIBC_NOTICE * ("linux" in target), *sections])


def build_archive(metadata: dict[str, Any], target: str, out: Path) -> str:
    # With --target, build scripts and macros do not get the flag, which they cannot take.
    flags = "" if "apple" in target else "-C target-feature=+crt-static"
    build = ["cargo", "build", "--locked", "--release", "--package=moodnet-cli"]
    run(*build, f"--target={target}", RUSTFLAGS=flags, CARGO_PROFILE_RELEASE_STRIP="symbols")
    is_windows = "windows" in target
    binary = Path(metadata["target_directory"], target, "release", "moodnet" + ".exe" * is_windows)
    name = f"moodnet-{run(binary, '--version').split()[-1]}-{target}"
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, name)
        for part in ["docs", "examples"]:
            shutil.copytree(ROOT / part, folder / part)
        for file in [binary, *ROOT.glob("*.md"), *ROOT.glob("LICENSE-*")]:
            shutil.copy(file, folder)
        run(binary, "man", "--out", folder / "man")
        (folder / "completions").mkdir()
        for shell, file_name in SHELLS.items():
            (folder / "completions" / file_name).write_bytes(
                run(binary, "completions", shell).encode()
            )
        return shutil.make_archive(str(out / name), "zip" if is_windows else "gztar", scratch, name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["archive", "wheel"])
    parser.add_argument("--out", type=Path, default=ROOT / "dist")
    arguments = parser.parse_args()
    out = arguments.out.resolve()
    out.mkdir(parents=True, exist_ok=True)
    target = run("rustc", "--print=host-tuple").strip()
    about = ["cargo", "metadata", "--locked", "--format-version=1", f"--filter-platform={target}"]
    metadata = json.loads(run(*about))
    NOTICES.write_text(third_party_notices(metadata["packages"], target), "utf8")
    try:
        if arguments.only != "wheel":
            print(build_archive(metadata, target, out))
        if arguments.only != "archive":
            run(sys.executable, "-m", "maturin", "build", "--release", "--strip", "--out", out)
    finally:
        NOTICES.unlink()


if __name__ == "__main__":
    main()
