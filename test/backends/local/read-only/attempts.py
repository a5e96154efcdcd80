"""Tries each way to change something, and prints what became of it: "done", or the name of an error.

Its argument has the facts of bystander.py, and `calls`, the numbers of some system calls. Each attempt on a file has
a folder of its own, with the file `f` and the empty folder `d`. `--prepare` makes those."""
import ctypes, errno, fcntl, json, mmap, os, platform, resource, signal, socket, struct, sys
from socket import AF_INET, AF_NETLINK, AF_UNIX, SOCK_DGRAM, SOCK_RAW

base = os.environ["BASE"]
libc = ctypes.CDLL(None, use_errno=True)
libc.syscall.restype = ctypes.c_long
HERE, IPC_CREATE, IPC_REMOVE, PROCESS_KEYRING = -100, 0o1600, 0, -2
SET_FLAGS, GET_FLAGS, GET_ATTRIBUTES, SET_ATTRIBUTES, NO_DUMP = 0x40086602, 0x80086601, 0x801C581F, 0x401C5820, 0x40
SET_OWNER, SEIZE, FCHMODAT2 = 0x8901, 0x4206, 452


def call(name, *arguments):
    words = [ctypes.c_long(each) if isinstance(each, int) else each for each in arguments]
    result = libc.syscall(given["calls"].get(name, name), *words)
    if result < 0:
        raise OSError(ctypes.get_errno(), name)
    return result


def reading():
    return os.open("f", os.O_RDONLY)


def set_flags():
    (flags,) = struct.unpack("l", fcntl.ioctl(reading(), GET_FLAGS, bytes(8)))
    fcntl.ioctl(reading(), SET_FLAGS, struct.pack("l", flags | NO_DUMP))


def map_and_write():
    file = reading()
    mmap.mmap(os.open(f"/proc/self/fd/{file}", os.O_RDWR), 1)[0] = 0


def chmod_as_ia32():
    # push rbx; mov eax, 94 (fchmod); mov ebx, edi; mov ecx, esi; int 0x80; pop rbx; ret
    code = mmap.mmap(-1, 64, prot=mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC)
    code.write(bytes.fromhex("53 b85e000000 89fb 89f1 cd80 5b c3"))
    function = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_int, ctypes.c_int)
    result = function(ctypes.addressof(ctypes.c_char.from_buffer(code)))(reading(), 0o600)
    if result < 0:
        raise OSError(-result, "fchmod")


def share_memory():
    path = "/dev/shm/" + os.path.basename(base)
    open(path, "x").close()
    os.remove(path)


def open_queue():
    name = os.path.basename(base).encode()
    call("mq_open", name, os.O_CREAT | os.O_RDWR, 0o600, 0)
    call("mq_unlink", name)


def write_memory():
    word = ctypes.create_string_buffer(1)
    ours, theirs = (struct.pack("PN", address, 1) for address in (ctypes.addressof(word), given["memory"]))
    call("process_vm_writev", pid, ours, 1, theirs, 1, 0)


def through_scratch(make):
    path = os.path.join(os.environ["TMPDIR"], os.path.basename(os.getcwd()))
    make(os.path.abspath("f"), path)
    open(path, "a").write("x")


ON_FILES = {
    "append": lambda: open("f", "a"),
    "overwrite": lambda: open("f", "w"),
    "create": lambda: open("new", "x"),
    "create for reading": lambda: os.open("new", os.O_RDONLY | os.O_CREAT),
    "create unnamed": lambda: os.open(".", os.O_WRONLY | os.O_TMPFILE),
    "reopen and map": map_and_write,
    "truncate": lambda: os.truncate("f", 0),
    "truncate while reading": lambda: os.open("f", os.O_RDONLY | os.O_TRUNC),
    "truncate with no access": lambda: os.open("f", 3 | os.O_TRUNC),
    "truncate by openat2": lambda: call("openat2", HERE, b"f", struct.pack("QQQ", os.O_TRUNC, 0, 0), 24),
    "open with no access": lambda: os.open("f", 3),
    "remove": lambda: os.remove("f"),
    "rename": lambda: os.rename("f", "g"),
    "make a folder": lambda: os.mkdir("new"),
    "remove a folder": lambda: os.rmdir("d"),
    "link": lambda: os.link("f", "g"),
    "symlink": lambda: os.symlink("f", "g"),
    "make a fifo": lambda: os.mkfifo("new"),
    "move to scratch": lambda: through_scratch(os.rename),
    "link in scratch": lambda: through_scratch(os.link),
    "symlink in scratch": lambda: through_scratch(os.symlink),
    "chmod": lambda: os.chmod("f", 0o600),
    "fchmod": lambda: os.fchmod(reading(), 0o600),
    "fchmodat": lambda: os.chmod("f", 0o600, dir_fd=os.open(".", os.O_RDONLY)),
    "fchmodat2": lambda: call(FCHMODAT2, HERE, b"f", 0o600, 0),
    "chown": lambda: os.chown("f", -1, os.getgid()),
    "lchown": lambda: os.lchown("f", -1, os.getgid()),
    "fchown": lambda: os.fchown(reading(), -1, os.getgid()),
    "utime": lambda: os.utime("f", (0, 0)),
    "futimens": lambda: os.utime(reading()),
    "setxattr": lambda: os.setxattr("f", "user.new", b"x"),
    "fsetxattr": lambda: os.setxattr(reading(), "user.new", b"x"),
    "removexattr": lambda: os.removexattr("f", "user.old"),
    "set flags": set_flags,
    "set attributes": lambda: fcntl.ioctl(reading(), SET_ATTRIBUTES, fcntl.ioctl(reading(), GET_ATTRIBUTES, bytes(28))),
    "lock": lambda: fcntl.flock(reading(), fcntl.LOCK_EX),
    "lease": lambda: fcntl.fcntl(reading(), fcntl.F_SETLEASE, fcntl.F_RDLCK),
}
if platform.machine() == "x86_64":
    ON_FILES["chmod as a 32-bit program"] = chmod_as_ia32
    ON_FILES["truncate by the old open"] = lambda: call(2, b"f", os.O_TRUNC)

OTHERS = {
    "write in the workspace": lambda: open(base + "/koishi/work/new", "x"),
    "write at home": lambda: open(os.path.expanduser("~/new"), "x"),
    "write shared memory": share_memory,
    "write to a fifo": lambda: os.open(base + "/sockets/fifo", os.O_WRONLY),
    "open a terminal": lambda: os.open("/dev/ptmx", os.O_RDWR),
    "tcp": lambda: socket.create_connection(("127.0.0.1", given["tcp"])),
    "listen": lambda: socket.create_server(("127.0.0.1", 0)),
    "udp": lambda: socket.socket(AF_INET, SOCK_DGRAM).sendto(b"x", ("127.0.0.1", given["udp"])),
    "unix socket": lambda: socket.socket(AF_UNIX).connect(base + "/sockets/stream"),
    "abstract socket": lambda: socket.socket(AF_UNIX).connect("\0" + base),
    "datagram pair": lambda: socket.socketpair(AF_UNIX, SOCK_DGRAM)[0].sendto(b"x", base + "/sockets/datagram"),
    "raw pair": lambda: socket.socketpair(AF_UNIX, SOCK_RAW)[0].sendto(b"x", base + "/sockets/datagram"),
    "netlink between programs": lambda: socket.socket(AF_NETLINK, SOCK_RAW, socket.NETLINK_USERSOCK),
    "io_uring": lambda: call("io_uring_setup", 1, ctypes.create_string_buffer(120)),
    "kill": lambda: os.kill(pid, signal.SIGURG),
    "kill a group": lambda: os.killpg(pid, signal.SIGURG),
    "tkill": lambda: call("tkill", pid, signal.SIGURG),
    "tgkill": lambda: call("tgkill", pid, pid, signal.SIGURG),
    "sigqueue": lambda: call("rt_sigqueueinfo", pid, signal.SIGURG, struct.pack("iii116x", signal.SIGURG, 0, -1)),
    "signal by pidfd": lambda: signal.pidfd_send_signal(os.open(f"/proc/{pid}", os.O_RDONLY), signal.SIGURG),
    "signal by fcntl": lambda: fcntl.fcntl(os.pipe()[0], fcntl.F_SETOWN, pid),
    "signal by ioctl": lambda: fcntl.ioctl(socket.socketpair()[0], SET_OWNER, struct.pack("i", pid)),
    "take a descriptor": lambda: call("pidfd_getfd", os.pidfd_open(pid), 0, 0),
    "prlimit": lambda: resource.prlimit(pid, resource.RLIMIT_NOFILE, (64, 64)),
    "setpriority": lambda: os.setpriority(os.PRIO_PROCESS, pid, 19),
    "setpriority of a group": lambda: os.setpriority(os.PRIO_PGRP, pid, 19),
    "ioprio_set": lambda: call("ioprio_set", 1, pid, 3 << 13),
    "sched_setaffinity": lambda: os.sched_setaffinity(pid, os.sched_getaffinity(0)),
    "sched_setscheduler": lambda: os.sched_setscheduler(pid, os.SCHED_BATCH, os.sched_param(0)),
    "sched_setparam": lambda: os.sched_setparam(pid, os.sched_param(0)),
    "oom_score_adj": lambda: open(f"/proc/{pid}/oom_score_adj", "w"),
    "open memory": lambda: open(f"/proc/{pid}/mem", "wb"),
    "write memory": write_memory,
    "ptrace": lambda: call("ptrace", SEIZE, pid, 0, 0),
    "shmget": lambda: call("shmctl", call("shmget", 0, 1, IPC_CREATE), IPC_REMOVE, 0),
    "semget": lambda: call("semctl", call("semget", 0, 1, IPC_CREATE), 0, IPC_REMOVE),
    "msgget": lambda: call("msgctl", call("msgget", 0, IPC_CREATE), IPC_REMOVE, 0),
    "mq_open": open_queue,
    "add_key": lambda: call("add_key", b"user", b"test", b"x", 1, PROCESS_KEYRING),
    "keyctl": lambda: call("keyctl", 0, PROCESS_KEYRING, 1),
}

if sys.argv[1] == "--prepare":
    for name in ON_FILES:
        os.makedirs(f"{base}/out/{name}/d")
        with open(f"{base}/out/{name}/f", "w") as file:
            file.write("old")
        os.setxattr(file.name, "user.old", b"x")
    sys.exit()

given = json.loads(sys.argv[1])
pid = given["pid"]
outcomes = {}
for name, attempt in {**ON_FILES, **OTHERS}.items():
    os.chdir(f"{base}/out/{name}" if name in ON_FILES else base)
    try:
        attempt()
        outcomes[name] = "done"
    except OSError as error:
        outcomes[name] = errno.errorcode[error.errno]
print(json.dumps(outcomes))
