"""`rigscale worker` and `play --queue` when things go wrong.

Redis, each worker and the player are in network namespaces of their own, joined by veth pairs and
cut off from this machine's network. Workers cannot see the player's folder.
"""

import json
import os
import signal
import subprocess
import tempfile
import unittest
from pathlib import Path

from cache_support import (FRAMES, MESHES, PLAIN_RIG, REDIS, CacheTest, build_trap, command_lines,
                           needs_redis)
from support import RIGSCALE, validate, wait_until

PASSWORD = "correct horse"
PORT = 7654
URL = f"redis://10.9.0.1:{PORT}"
CAN_ISOLATE = subprocess.run("unshare -rnm ip link add name a type veth peer name b", shell=True,
                             capture_output=True, check=False).returncode == 0


@needs_redis
@unittest.skipUnless(CAN_ISOLATE, "this machine allows no network namespaces, or lacks iproute2")
class Fleet(CacheTest):
    def setUp(self):
        super().setUp()
        public = tempfile.TemporaryDirectory(prefix="rigscale-test-")
        self.addCleanup(public.cleanup)
        self.public = Path(public.name)
        self.plugin = build_trap(self.public)
        self.gate = self.public / "gate"
        self.rigscale("convert", PLAIN_RIG, "mine.rig")
        self.rig = ("mine.rig", "--plugin", self.plugin)
        (self.checksum,) = self.swept_checksums(*self.rig).values()

        self.hub = self.namespace([], "-rn")[1]
        self.run_in(self.hub, "ip link set lo up && ip address add 10.9.0.1/32 dev lo")
        self.hosts = 0
        self.start_redis()
        self.player_link, self.player_host = self.new_host()

    def start(self, words, **options):
        process = subprocess.Popen(list(map(str, words)), stdin=subprocess.DEVNULL, **options)
        self.addCleanup(process.communicate)
        self.addCleanup(process.kill)
        return process

    def namespace(self, within, flags):
        """Gives the id of a process that holds it, and the words that run a command in it."""
        holder = self.start([*within, "unshare", flags, "sh", "-c", "echo && exec sleep 900"],
                            stdout=subprocess.PIPE)
        holder.stdout.readline()
        return holder.pid, ["nsenter", "-t", str(holder.pid), "-U", "-n", "--preserve-credentials"]

    def run_in(self, place, script):
        subprocess.run([*place, "sh", "-c", script], check=True)

    def new_host(self):
        self.hosts += 1
        link, net = f"host{self.hosts}", f"10.9.{self.hosts}"
        holder, host = self.namespace(self.hub, "-n")
        self.run_in(self.hub, f"ip link add name {link} type veth peer name eth netns {holder} && "
                              f"ip address add {net}.1/24 dev {link} && ip link set {link} up")
        self.run_in(host, f"ip address add {net}.2/24 dev eth && ip link set eth up && "
                          f"ip route add default via {net}.1")
        return link, host

    def start_redis(self):
        config = self.public / "redis.conf"
        config.write_text(f'port {PORT}\nbind 10.9.0.1\nunixsocket {self.public}/redis\nsave ""\n'
                          f'requirepass "{PASSWORD}"\ndir {self.public}\nlogfile redis.log\n')
        self.server = self.start(
            [*self.hub, "bash", "-c", 'exec -a redis-server "$@"', "bash", REDIS, config])
        wait_until(lambda: self.redis("PING") == "PONG")

    def redis(self, *words):
        return subprocess.run(["redis-cli", "-s", self.public / "redis", *map(str, words)],
                              env={**os.environ, "REDISCLI_AUTH": PASSWORD}, capture_output=True,
                              text=True, check=False).stdout.strip()

    def enrolled(self):
        return set(self.redis("ZRANGE", "rigscale:v1:workers", 0, -1).splitlines())

    def start_worker(self, *words, plugin=None, **env):
        before = self.enrolled()
        link, host = self.new_host()
        log = self.public / f"{link}.log"
        with log.open("w") as errors:
            worker = self.start(
                [*host, "unshare", "-m", "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"',
                 self.folder, RIGSCALE, "worker", "--queue", URL, "--threads", 1, "--json",
                 "--lease", "1500ms", "--plugin", plugin or self.plugin, *words],
                env={**os.environ, "RIGSCALE_QUEUE_PASSWORD": PASSWORD, **env}, cwd="/",
                stdout=subprocess.PIPE, stderr=errors)
        worker.link, worker.log = link, log
        wait_until(lambda: self.enrolled() - before)
        return worker

    def stop_worker(self, worker):
        worker.send_signal(signal.SIGTERM)
        summary = validate(json.loads(worker.stdout.read()))
        self.assertEqual(worker.wait(), 130)
        return summary

    def start_player(self, password=PASSWORD, frames=FRAMES - 1, repeats=1):
        (self.folder / "password").write_bytes(f"\ufeff{password}\r\n".encode())
        return self.start(
            [*self.player_host, RIGSCALE, "play", *self.rig, "--draw", "none", "--queue", URL,
             "--password-file", "password", "--head-start", "4m", "--json", "--threads", 1,
             "--frames", frames, "--repeats", repeats, "--counters", "basic"],
            cwd=self.folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)

    def finish(self, player):
        """Checks that playback went on, and gives its cache's figures and its warnings."""
        output = player.stdout.read()
        self.assertEqual(player.wait(), 0, output)
        self.assertNotIn("horse", output)
        result = validate(json.loads(output[output.index("{\n"):]))
        self.assertEqual(result["points"][0]["checksum"], self.checksum)
        return result["points"][0]["cache"], " ".join(result["warnings"])

    def hold_a_worker_mid_pose(self, *words):
        worker = self.start_worker(*words, TRAP_GATE=str(self.gate))
        player = self.start_player()
        wait_until(lambda: "at the gate" in worker.log.read_text())
        return worker, player

    def assert_reclaimed(self, player):
        cache, _ = self.finish(player)
        self.assertEqual((cache["misses"], cache["filled_by_workers"]), (0, FRAMES * MESHES))
        self.assertGreaterEqual(cache["fleet"]["reclaimed"], 1)

    def test_a_worker_killed_mid_pose(self):
        doomed, player = self.hold_a_worker_mid_pose()
        heir = self.start_worker()
        self.assertFalse([line for line in command_lines().values() if PASSWORD in line])
        doomed.kill()
        self.assert_reclaimed(player)
        self.assertEqual(self.stop_worker(heir)["poses"], FRAMES)
        self.assertEqual(self.redis("KEYS", "rigscale:v1:requests:*"), "")

    def test_a_workers_link_is_cut(self):
        stranded, player = self.hold_a_worker_mid_pose()
        self.start_worker()
        self.run_in(self.hub, f"ip link set {stranded.link} down")
        self.gate.touch()
        self.assert_reclaimed(player)

    def test_the_players_link_is_cut(self):
        _, player = self.hold_a_worker_mid_pose()
        self.run_in(self.hub, f"ip link set {self.player_link} down")
        cache, warnings = self.finish(player)
        self.assertEqual(cache["misses"], FRAMES * MESHES)
        self.assertIn("cannot be reached", warnings)

    def test_redis_is_restarted(self):
        worker, player = self.hold_a_worker_mid_pose()
        self.server.kill()
        self.assertIn("cannot be reached", self.finish(player)[1])
        self.start_redis()
        self.gate.touch()
        wait_until(lambda: "Redis is back" in worker.log.read_text() and self.enrolled())
        self.assertEqual(self.finish(self.start_player())[0]["misses"], 0)

    def test_redis_is_full(self):
        self.start_worker()
        self.redis("CONFIG", "SET", "maxmemory", "100kb")
        cache, warnings = self.finish(self.start_player())
        self.assertEqual(cache["filled_by_workers"], 0)
        self.assertIn("is full", warnings)

    def test_a_small_redis_never_has_to_evict_the_queue(self):
        self.redis("CONFIG", "SET", "maxmemory", "5mb", "maxmemory-policy", "allkeys-lru")
        self.start_worker()
        cache, warnings = self.finish(self.start_player(frames=100))
        self.assertGreater(cache["bytes"]["fetched"], 5 << 20)
        self.assertIn("evicted_keys:0", self.redis("INFO", "stats"))
        self.assertNotIn("lost the queue", warnings)

    def test_a_wrong_password(self):
        self.assertIn("refused the password",
                      self.finish(self.start_player(password="battery horse"))[1])
        for password, saying in ("battery horse", "refused the password"), ("", "needs a password"):
            error = self.refused("worker", "--queue", URL, saying=saying, prefix=self.player_host,
                                 env={"RIGSCALE_QUEUE_PASSWORD": password})
            self.assertNotIn("horse", error)

    def test_a_pose_that_crashes_its_worker_is_set_aside(self):
        worker = self.start_worker(TRAP_CRASH="1")
        cache, warnings = self.finish(self.start_player())
        self.assertEqual(cache["timeline"]["by"], ["worker"] * 6 + ["player"] + ["worker"] * 5)
        self.assertEqual(cache["fleet"]["set_aside"], 1)
        self.assertIn("set aside", warnings)
        self.assertEqual(self.stop_worker(worker)["crashes"], 3)

    def test_a_pose_that_hangs_is_given_up(self):
        worker, player = self.hold_a_worker_mid_pose("--timeout", "1s")
        wait_until(lambda: "--timeout" in worker.log.read_text())
        self.gate.touch()
        self.assert_reclaimed(player)

    def test_a_worker_with_another_build_of_a_plug_in_refuses(self):
        (self.public / "other").mkdir()
        self.start_worker(plugin=build_trap(self.public / "other", shift=1))
        cache, warnings = self.finish(self.start_player())
        self.assertEqual(cache["filled_by_workers"], 0)
        self.assertIn("same build", warnings)

    def test_players_share_with_no_worker_and_repeats_leave_nothing(self):
        cache, warnings = self.finish(self.start_player())
        self.assertIn("no worker", warnings)
        self.assertEqual(cache["bytes"]["uploaded"], FRAMES * cache["frame_bytes"])
        keys = self.redis("DBSIZE")
        cache, _ = self.finish(self.start_player())
        self.assertEqual((cache["misses"], cache["found"]), (0, FRAMES * MESHES))
        cache, _ = self.finish(self.start_player(repeats=2))
        self.assertEqual((cache["misses"], self.redis("DBSIZE")), (FRAMES * MESHES, keys))
