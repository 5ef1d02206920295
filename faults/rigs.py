"""The two deployments, and the faults that each can suffer. Every process is our own, on loopback."""

import resource
import shutil
import signal
import sys
import time
from abc import ABC, abstractmethod
from contextlib import ExitStack, contextmanager
from pathlib import Path

import redis

from faults.journal import LEDGER_VARIABLE
from tests.support.servers import Nginx, Postgres, Redis, Serve

_SPARE_BYTES = 256 * 1024


def find_program(name, install, path=None):
    return shutil.which(name, path=path) or sys.exit(f"{name} is missing: {install}")


def front(program, folder, urls):
    """nginx as it comes, except that it never rests a worker: the next request should meet the fault too."""
    servers = "".join(f"server {url.removeprefix('http://')} max_fails=0;" for url in urls)
    site = "server { listen 127.0.0.1:{port}; location / { proxy_pass http://workers; } }"
    return Nginx(program, folder, f"upstream workers {{ {servers} }} {site}")


class Rig(ABC):
    """Workers behind nginx. A fault takes dice, does its harm, and returns when that is undone."""

    name: str
    size: int

    def __init__(self, program, folder, lease):
        self.program, self.folder, self.lease = program, Path(folder, self.name), lease

    @contextmanager
    def running(self):
        self.folder.mkdir(parents=True)
        with ExitStack() as stack:
            env = {LEDGER_VARIABLE: str(self.folder), **self.start_stores(stack)}
            flags = ["--auth", "tests.support.lab:by_header", "--log-level", "warning"]
            flags += ["--limit", f"lease={self.lease}", "--limit", "grace=0.2"]
            self.workers = [
                Serve(self.folder, "faults.graph:graph", *flags, env=env) for _ in range(self.size)
            ]
            for worker in self.workers:
                stack.push(worker.launch())
            urls = [worker.start().url for worker in self.workers]
            self.port = stack.enter_context(front(self.program, self.folder, urls)).port
            yield self

    @abstractmethod
    def start_stores(self, stack):
        """Gives the environment that names them."""

    @abstractmethod
    def fill_store(self, dice): ...

    def faults(self):
        return [self.kill_worker, self.freeze_worker, self.stop_worker, *self.store_faults()]

    def store_faults(self):
        return [self.fill_store]

    def outage(self, dice):
        """Short enough to ride out, or long enough to lose every lease."""
        time.sleep(self.lease * dice.choice([0.2, 1.2]))

    def kill_worker(self, dice):
        worker = dice.choice(self.workers)
        worker.kill()
        worker.start()

    def stop_worker(self, dice):
        worker = dice.choice(self.workers)
        worker.stop()
        worker.start()

    def freeze_worker(self, dice):
        worker = dice.choice(self.workers)
        worker.signal(signal.SIGSTOP)
        self.outage(dice)
        worker.signal(signal.SIGCONT)


class Single(Rig):
    name, size = "sqlite", 1

    def start_stores(self, stack):
        return {"GRAPHWIRE_STORE": "sqlite:///log.db", "GRAPHWIRE_CHECKPOINTER": "sqlite:///checkpoints.db"}

    def fill_store(self, dice):
        """To this one process, a limit on file size is a full disk. It leaves room for the ledger."""
        pid = self.workers[0].process.pid
        size = max((path.stat().st_size for path in self.folder.glob(f"{pid}.ledger")), default=0)
        usual = resource.prlimit(pid, resource.RLIMIT_FSIZE)
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (size + _SPARE_BYTES, usual[1]))
        self.outage(dice)
        resource.prlimit(pid, resource.RLIMIT_FSIZE, usual)


class Cluster(Rig):
    name, size = "cluster", 3

    def start_stores(self, stack):
        # Each write reaches the file before its reply, which is all that a killed process needs.
        options = "--appendonly", "yes", "--appendfsync", "no", "--maxmemory-policy", "noeviction"
        self.redis = stack.enter_context(Redis(self.program, self.folder, *options))
        self.postgres = stack.enter_context(Postgres(self.program))
        return {"GRAPHWIRE_STORE": self.redis.url, "GRAPHWIRE_CHECKPOINTER": self.postgres.url}

    def store_faults(self):
        return [self.fill_store, self.restart_redis, self.restart_postgres]

    def fill_store(self, dice):
        with redis.Redis.from_url(self.redis.url) as client:
            client.config_set("maxmemory", client.info("memory")["used_memory"] // 2)
            self.outage(dice)
            client.config_set("maxmemory", 0)

    def restart_redis(self, dice):
        dice.choice([self.redis.stop, self.redis.kill])()
        self.outage(dice)
        self.redis.start()

    def restart_postgres(self, dice):
        # SIGQUIT skips the clean shutdown, so the next start recovers as from a crash.
        self.postgres.stop_signal = dice.choice([signal.SIGINT, signal.SIGQUIT])
        self.postgres.stop()
        self.outage(dice)
        self.postgres.start()
