"""Times `moodnet serve` on 100,000 tracks, with 32 clients and beside a scan. See docs/speed.md."""

import argparse
import asyncio
import json
import random
import shutil
import sqlite3
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Callable
from pathlib import Path

from library_speed import MOODNET, ROOT, make_library, make_tracks_differ

CLIENTS = 32
MOODS = ["happy", "angry", "sad", "relaxed"]
SORTS = ["score", "artist", "title", "path", "energy", "year"]
Query = Callable[[], str]


def queries(ids: list[str]) -> dict[str, Query]:
    """What the page asks for, with values that are drawn anew for each request."""
    draw = random.Random(0)

    def shape(points: int) -> str:
        """A random walk."""
        spot, spots = [draw.uniform(-0.7, 0.7) for _ in range(2)], []
        for _ in range(points):
            spot = [min(1, max(-1, axis + draw.uniform(-0.15, 0.15))) for axis in spot]
            spots += spot
        return ",".join(f"{axis:.3f}" for axis in spots)

    def filters() -> str:
        year = draw.randrange(1960, 2010)
        return f"mood={draw.choice(MOODS)}&year={year}..{year + 10}&not-genre=metal"

    return {
        "list": lambda: f"tracks?sort={draw.choice(SORTS)}&offset={draw.randrange(200)}",
        "filter": lambda: f"tracks?sort={draw.choice(SORTS)}&{filters()}",
        "search": lambda: f"tracks?sort=score&search=song+{draw.randrange(10_000)}",
        "track": lambda: f"tracks/{draw.choice(ids)}",
        "whole map": lambda: "map",
        "filtered map": lambda: f"map?{filters()}",
        "similar": lambda: f"tracks/{draw.choice(ids)}/similar",
        "region": lambda: f"playlist?region={shape(60)}&shuffle={draw.randrange(10**6)}",
        "path": lambda: f"playlist?path={shape(60)}",
    }


async def load(port: int, kinds: list[Query], clients: int, seconds: float) -> list[float]:
    """Sorted milliseconds. Each client asks again as soon as it has an answer."""
    times, end = [], time.perf_counter() + seconds

    async def client(draw: random.Random) -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port, limit=1 << 22)
        while time.perf_counter() < end:
            request = f"GET /api/{draw.choice(kinds)()} HTTP/1.1\r\nHost: localhost\r\n\r\n"
            start = time.perf_counter()
            writer.write(request.encode())
            head = await reader.readuntil(b"\r\n\r\n")
            body = await reader.readexactly(int(head.split(b"content-length: ")[1].split()[0]))
            times.append(1000 * (time.perf_counter() - start))
            if not head.startswith(b"HTTP/1.1 200"):
                raise RuntimeError(f"{request}: {body!r}")
        writer.close()

    await asyncio.gather(*(client(random.Random(seed)) for seed in range(clients)))
    return sorted(times)


def report(name: str, port: int, kinds: list[Query], clients: int, seconds: float) -> None:
    times = asyncio.run(load(port, kinds, clients, seconds))
    median, tail = times[len(times) // 2], times[len(times) * 99 // 100]
    rate = len(times) / seconds
    print(f"{name:>24}: {rate:5.0f} a second, median {median:5.1f} ms, 99% {tail:5.1f} ms")


def make_index(data: Path, scratch: Path, count: int) -> None:
    clips = sorted(shutil.copytree(data / "4q", scratch / "clips").rglob("*.opus"))
    make_library(clips, scratch / "music", count)
    index = scratch / "library.db"
    subprocess.run([MOODNET, "scan", scratch / "music", "--index", index], check=True)
    make_tracks_differ(index)
    with sqlite3.connect(index) as database:
        spread = "{0} = 0.9 * {0} + (random() % 1000 + random() % 1000) / 2e4"
        database.execute(f"UPDATE tracks SET {spread.format('valence')}, {spread.format('energy')}")
    database.close()


def measure(url: str, index: Path, data: Path, seconds: float) -> None:
    def count() -> int:
        return int(json.load(urllib.request.urlopen(f"{url}api/library"))["tracks"])

    subprocess.run(["node", ROOT / "crates/moodnet-web/benchmarks/map.js", url], check=True)
    port = int(url.strip("/").rsplit(":")[-1])
    tracks = json.load(urllib.request.urlopen(f"{url}api/tracks?sort=bpm&limit=5000"))["tracks"]
    kinds = queries([track["id"] for track in tracks])
    for name, query in kinds.items():
        report(f"{name}, alone", port, [query], 1, seconds / 20)
        report(f"{name}, {CLIENTS} clients", port, [query], CLIENTS, seconds / 10)
    report("all kinds", port, list(kinds.values()), CLIENTS, seconds)
    before = count()
    with subprocess.Popen([MOODNET, "scan", data / "mirex", "--index", index]) as scan:
        report("all kinds, beside a scan", port, list(kinds.values()), CLIENTS, seconds)
        added = count() - before
        print(f"The scan added {added} tracks, and was still running: {scan.poll() is None}")
        scan.kill()


def peak_mb(process: int) -> int:
    return int(Path(f"/proc/{process}/status").read_text().split("VmHWM:")[1].split()[0]) // 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of data sets, with 4q and mirex")
    parser.add_argument("--tracks", type=int, default=100_000)
    parser.add_argument("--seconds", type=float, default=20)
    parser.add_argument("--keep", type=Path, help="a folder for the library, which is used again")
    arguments = parser.parse_args()
    subprocess.run(["cargo", "build", "--quiet", "--release"], cwd=ROOT, check=True)
    with tempfile.TemporaryDirectory() as name:
        scratch, index = arguments.keep or Path(name), Path(name) / "served.db"
        if not (scratch / "library.db").exists():
            make_index(arguments.data, scratch, arguments.tracks)
        shutil.copy(scratch / "library.db", index)
        start = time.perf_counter()
        command: list[str | Path] = [MOODNET, "serve", "--port", "0", "--index", index]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                url = next(iter(server.stdout or [])).strip()
                seconds = time.perf_counter() - start
                print(
                    f"It listens after {seconds:.2f} s, with {peak_mb(server.pid)} MB", flush=True
                )
                measure(url, index, arguments.data, arguments.seconds)
                print(f"Peak memory: {peak_mb(server.pid)} MB")
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
