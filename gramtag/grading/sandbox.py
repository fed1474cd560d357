"""Run an untrusted Python program within resource limits, by default inside bubblewrap."""

import os
import re
import shutil
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, NamedTuple

from gramtag.errors import InputError
from gramtag.grading.diagnosis import DISK_FULL, diagnose_failure

MAX_DISK_BYTES = 1 << 30  # For the working directory, and for each file.
MAX_PROCESS_COUNT = 64
MIN_FREE_DISK_BYTES = 1 << 20  # With less, the disk counts as full.
BWRAP_MEMORY_BYTES = 16 << 20  # Added to the memory limit, for bubblewrap's own processes.
LOG_TAIL_BYTES = 1 << 16  # Retained from each of stdout and stderr.
POLL_INTERVAL_SECONDS = 0.1
STARTUP_TIMEOUT_SECONDS = 30.0
TIME_LIMIT = "the time limit"
SYSTEM_PATHS = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64"),
    *("/etc/ld.so.cache", "/etc/alternatives"),
)

# These two programs run under the students' interpreter, so they must be valid in Python 2.7.
DESCRIBE_INTERPRETER = """\
import os, sys
prefixes = [getattr(sys, name, sys.prefix) for name in ('prefix', 'base_prefix', 'real_prefix')]
has_pip = len(set(prefixes)) > 1 and os.path.exists(os.path.join(sys.prefix, 'bin', 'pip'))
print('\\n'.join([str(sys.version_info[0]), str(int(has_pip)), sys.executable] + prefixes))
"""
# The child sets its own limits, because `preexec_fn` is not safe in a process with threads.
SET_LIMITS_AND_EXECUTE = """\
import sys
del sys.path[0]  # The submission's directory.
import os, resource
memory, disk = map(int, sys.argv[1:3])
for name, value in ('RLIMIT_AS', memory), ('RLIMIT_FSIZE', disk), ('RLIMIT_CORE', 0):
    try:
        resource.setrlimit(getattr(resource, name), (value, value))
    except ValueError:  # The limit is already lower, or this system does not support it.
        pass
os.execv(sys.executable, [sys.executable] + sys.argv[3:])
"""
APPARMOR_HINT = (
    "On Ubuntu 24.04 and later, AppArmor blocks it until the profile /etc/apparmor.d/bwrap allows"
    " `userns`; docs/grading.md has that profile."
)
UNCONFINED_HINT = "Fix that, or specify --unconfined to run submissions without a sandbox"


class Interpreter(NamedTuple):
    """A Python that runs submissions, and the paths that it needs inside the sandbox."""

    command: str  # As given to --python.
    major_version: int
    is_environment_with_pip: bool
    executable: str
    prefixes: list[str]
    symlinks: dict[str, str]  # The chain from `executable` to the real file, as link: target.
    nltk_directories: list[str]


class Limits(NamedTuple):
    """The resources of one run."""

    timeout_seconds: float
    memory_megabytes: int


class ProcessResult(NamedTuple):
    """How a program ended."""

    exit_code: int
    exceeded_limit: str | None  # TIME_LIMIT, or the description of another limit.
    elapsed_seconds: float
    stdout: str  # The last LOG_TAIL_BYTES of each stream.
    stderr: str


def inspect_interpreter(command: str) -> Interpreter:
    """Run `command` to locate its interpreter, since it may be a shim such as pyenv's."""
    try:
        output = subprocess.check_output(
            [command, "-c", DESCRIBE_INTERPRETER],
            stdin=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            text=True,
        )
        version, has_pip, executable, *prefixes = output.splitlines()
        major_version = int(version)
    except OSError, ValueError, subprocess.CalledProcessError:
        raise InputError(f"--python: cannot run {command!r} as a Python interpreter") from None
    symlinks: dict[str, str] = {}
    path = executable = os.path.abspath(executable)
    while os.path.islink(path) and path not in symlinks:
        directory = os.path.realpath(os.path.dirname(path))
        symlinks[path] = os.path.normpath(os.path.join(directory, os.readlink(path)))
        path = symlinks[path]
    prefixes = [*map(os.path.abspath, prefixes), *map(os.path.realpath, prefixes), path]
    return Interpreter(
        command,
        major_version,
        has_pip == "1",
        executable,
        [prefix for prefix in prefixes if prefix != "/"],
        symlinks,
        _find_nltk_directories(),
    )


def _find_nltk_directories() -> list[str]:
    """Return NLTK's data directories, except any that would expose the home directory."""
    names = [*os.environ.get("NLTK_DATA", "").split(os.pathsep), "~/nltk_data"]
    paths = [os.path.abspath(os.path.expanduser(name)) for name in names if name]
    return [path for path in paths if os.path.isdir(path) and not Path.home().is_relative_to(path)]


@contextmanager
def create_work_directory() -> Iterator[Path]:
    """Create a temporary directory whose path has no symbolic links, and delete it afterwards."""
    with tempfile.TemporaryDirectory(prefix="gramtag-") as directory:
        yield Path(directory).resolve()


class Sandbox:
    """Runs Python programs concurrently, each with write access to one working directory."""

    def __init__(
        self,
        python_commands: list[str],
        limits: Limits,
        hidden_paths: list[str] | None,
        user: str | None = None,
    ) -> None:
        """Programs cannot read `hidden_paths`. If it is None, they run without bubblewrap."""
        if os.name != "posix":
            raise InputError("grading needs Linux or macOS; on Windows, use WSL")
        self.limits, self.hidden_paths = limits, hidden_paths
        self.cancelled = threading.Event()  # Setting it kills every running program.
        self.disk_was_full = threading.Event()  # Any concurrent run may have been affected.
        self.interpreters = list(map(inspect_interpreter, python_commands))
        self._credentials = _look_up_user(user) if user else {}
        if hidden_paths is not None and not shutil.which("bwrap"):
            raise InputError(
                f"bwrap is not installed; its package is bubblewrap. {UNCONFINED_HINT}"
            )
        for interpreter in self.interpreters:
            self._verify_startup(interpreter)

    def _verify_startup(self, interpreter: Interpreter) -> None:
        """Raise InputError if an empty program fails, since every submission would fail too."""
        with create_work_directory() as directory:
            try:
                result = self.run(
                    interpreter, ["-c", "pass"], directory, directory, STARTUP_TIMEOUT_SECONDS
                )
            except OSError as error:
                result = ProcessResult(1, None, 0.0, "", str(error))
        if not result.exit_code:
            return
        reason = diagnose_failure(result.stderr, "", result.exit_code, 0).message
        if self.hidden_paths is None or re.search("Error|Fatal Python", result.stderr):
            raise InputError(f"{interpreter.command} cannot start within the limits: {reason}")
        raise InputError(f"bwrap cannot start Python: {reason}. {APPARMOR_HINT} {UNCONFINED_HINT}")

    def run(
        self,
        interpreter: Interpreter,
        arguments: list[str],
        work_directory: Path,
        cwd: Path,
        timeout_seconds: float | None = None,
    ) -> ProcessResult:
        """Run `interpreter` with `arguments`, and then kill its whole process tree."""
        start_time = time.monotonic()
        process = self._spawn(interpreter, arguments, work_directory, cwd)
        tails = bytearray(), bytearray()
        readers = [
            threading.Thread(target=_read_tail, args=(stream, tail), daemon=True)
            for stream, tail in zip([process.stdout, process.stderr], tails, strict=True)
        ]
        for reader in readers:
            reader.start()
        try:
            deadline = time.monotonic() + (timeout_seconds or self.limits.timeout_seconds)
            exceeded_limit = self._wait_within_limits(process, work_directory, deadline)
        finally:
            for pid in [*_list_descendants(process.pid), -process.pid]:  # -pid is its group.
                with suppress(ProcessLookupError, PermissionError):
                    os.kill(pid, signal.SIGKILL)
            process.wait()
        elapsed_seconds = time.monotonic() - start_time
        for reader in readers:
            reader.join(1)
        stdout, stderr = (tail.decode("utf-8", "replace") for tail in tails)
        if is_disk_full(work_directory.parent) or DISK_FULL.search(stdout + stderr):
            self.disk_was_full.set()
        return ProcessResult(process.returncode, exceeded_limit, elapsed_seconds, stdout, stderr)

    def _spawn(
        self, interpreter: Interpreter, arguments: list[str], work_directory: Path, cwd: Path
    ) -> subprocess.Popen[bytes]:
        (work_directory / "tmp").mkdir()
        if self._credentials:
            for path in [work_directory, *work_directory.rglob("*")]:
                os.chown(path, self._credentials["user"], self._credentials["group"])
        command = self._build_bwrap_command(interpreter, work_directory, cwd)
        command += [interpreter.executable, "-Esc", SET_LIMITS_AND_EXECUTE]
        command += [str(self.limits.memory_megabytes << 20), str(MAX_DISK_BYTES), *arguments]
        environment = {
            "PATH": f"{os.path.dirname(interpreter.executable)}:/usr/bin:/bin",
            "HOME": str(work_directory),
            "TMPDIR": str(work_directory / "tmp"),
            "USER": "student",
            "LANG": "C.UTF-8",
            "PYTHONUTF8": "1",
            "PYTHONHASHSEED": "0",
            "OMP_NUM_THREADS": "1",
            "NLTK_DATA": os.pathsep.join(interpreter.nltk_directories),
        }
        return subprocess.Popen(
            command,
            cwd=cwd,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
            **self._credentials,
        )

    def _build_bwrap_command(
        self, interpreter: Interpreter, work_directory: Path, cwd: Path
    ) -> list[str]:
        """Mount `work_directory`, and the system and the interpreter read-only."""
        if self.hidden_paths is None:
            return []
        command = [shutil.which("bwrap") or "bwrap", "--unshare-all", "--die-with-parent"]
        command += ["--cap-drop", "ALL", "--proc", "/proc", "--dev", "/dev"]
        for mount_point in "/tmp", "/dev/shm":
            command += ["--bind", str(work_directory / "tmp"), mount_point]
        mounts = _remove_nested_paths(
            [*SYSTEM_PATHS, *interpreter.prefixes, *interpreter.nltk_directories]
        )
        for link, target in interpreter.symlinks.items():
            if not any(map(Path(link).is_relative_to, mounts)):
                command += ["--symlink", target, link]
        for mount in mounts:
            command += ["--ro-bind-try", mount, mount]
            for hidden_path in map(Path, map(os.path.realpath, self.hidden_paths)):
                if hidden_path.is_relative_to(real_mount := os.path.realpath(mount)):
                    mask = ["--tmpfs"] if hidden_path.is_dir() else ["--ro-bind", os.devnull]
                    command += [*mask, str(mount / hidden_path.relative_to(real_mount))]
        command += ["--bind", str(work_directory), str(work_directory), "--chdir", str(cwd)]
        return [*command, "--remount-ro", "/dev", "--remount-ro", "/"]

    def _wait_within_limits(
        self, process: subprocess.Popen[bytes], work_directory: Path, deadline: float
    ) -> str | None:
        """Return None when `process` exits, or the first limit that its process tree exceeds."""
        memory_megabytes = self.limits.memory_megabytes
        while True:
            with suppress(subprocess.TimeoutExpired):
                process.wait(POLL_INTERVAL_SECONDS)
                return None
            pids = [process.pid, *_list_descendants(process.pid)]
            if self.cancelled.is_set() or time.monotonic() > deadline:
                return TIME_LIMIT
            if len(pids) > MAX_PROCESS_COUNT:
                return f"the limit of {MAX_PROCESS_COUNT} processes"
            if _exceeds_memory(pids, (memory_megabytes << 20) + BWRAP_MEMORY_BYTES):
                return f"the memory limit of {memory_megabytes} MB"
            if is_disk_full(work_directory.parent):
                self.disk_was_full.set()
            if _measure_disk_usage(work_directory) > MAX_DISK_BYTES:
                return f"the disk limit of {MAX_DISK_BYTES >> 20} MB"


def _remove_nested_paths(paths: list[str]) -> list[str]:
    """Return the outermost `paths`. Mounting a nested one again would unmask hidden paths."""
    unique_paths = list(dict.fromkeys(paths))
    return [
        path
        for path in unique_paths
        if not any(path != other and Path(path).is_relative_to(other) for other in unique_paths)
    ]


def _look_up_user(user: str) -> dict[str, Any]:
    """Return the keyword arguments that make `subprocess.Popen` run as `user`."""
    import pwd  # Only POSIX systems have it.

    try:
        account = pwd.getpwnam(user)
    except KeyError:
        raise InputError(f"--user: there is no user {user!r}") from None
    return {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}


def _read_tail(stream: IO[bytes], tail: bytearray) -> None:
    """Read `stream` to its end, retaining the last LOG_TAIL_BYTES in `tail`."""
    with stream:
        while block := os.read(stream.fileno(), LOG_TAIL_BYTES):
            tail[:] = (tail + block)[-LOG_TAIL_BYTES:]


# Resource usage. On a system without /proc, a process has no descendants and uses no memory.


def _list_descendants(pid: int) -> list[int]:
    pids = [pid]
    for parent in pids:  # Breadth-first: the list grows during the iteration.
        with suppress(OSError):
            for children_file in Path(f"/proc/{parent}/task").glob("*/children"):
                pids += map(int, children_file.read_text().split())
    return pids[1:]


def _exceeds_memory(pids: list[int], max_bytes: int) -> bool:
    """Count shared pages once. The resident set size is an upper bound that is faster to read."""
    return (
        sum(map(_read_resident_set_size, pids)) > max_bytes
        and sum(map(_read_proportional_set_size, pids)) > max_bytes
    )


def _read_proportional_set_size(pid: int) -> int:
    with suppress(OSError):
        summary = Path(f"/proc/{pid}/smaps_rollup").read_bytes()
        if match := re.search(rb"^Pss: *(\d+)", summary, re.MULTILINE):
            return int(match[1]) << 10
    return _read_resident_set_size(pid)


def _read_resident_set_size(pid: int) -> int:
    try:
        return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
    except OSError, IndexError:
        return 0


def is_disk_full(directory: Path) -> bool:
    """Return True if the file system of `directory` is out of blocks or inodes."""
    usage = os.statvfs(directory)
    is_out_of_inodes = usage.f_favail < 10 < usage.f_files  # Some file systems report no inodes.
    return usage.f_bavail * usage.f_frsize < MIN_FREE_DISK_BYTES or is_out_of_inodes


def _measure_disk_usage(directory: Path) -> int:
    """Return the bytes under `directory`, counting at least one 4 kB block for each entry."""
    byte_count = 0
    for parent, subdirectories, file_names in os.walk(directory):
        for name in subdirectories + file_names:
            with suppress(OSError):
                byte_count += max(4096, os.lstat(os.path.join(parent, name)).st_size)
    return byte_count
