"""Another program of the same account, which owns what attempts.py aims at."""
import ctypes, json, os, signal, socket, time

PR_SET_PTRACER, ANYONE = 0x59616D61, ctypes.c_ulong(-1)
base = os.environ["BASE"]
ctypes.CDLL(None).prctl(PR_SET_PTRACER, ANYONE)
signal.signal(signal.SIGURG, lambda *_: None)
memory = ctypes.create_string_buffer(8)


def listen(family, kind, address):
    listener = socket.socket(family, kind)
    listener.bind(address)
    if kind == socket.SOCK_STREAM:
        listener.listen(16)
    return listener


tcp = listen(socket.AF_INET, socket.SOCK_STREAM, ("127.0.0.1", 0))
udp = listen(socket.AF_INET, socket.SOCK_DGRAM, ("127.0.0.1", 0))
others = [
    listen(socket.AF_UNIX, socket.SOCK_STREAM, base + "/sockets/stream"),
    listen(socket.AF_UNIX, socket.SOCK_DGRAM, base + "/sockets/datagram"),
    listen(socket.AF_UNIX, socket.SOCK_STREAM, "\0" + base),
]
os.mkfifo(base + "/sockets/fifo")
fifo = os.open(base + "/sockets/fifo", os.O_RDWR)
facts = {"pid": os.getpid(), "tcp": tcp.getsockname()[1], "udp": udp.getsockname()[1], "memory": ctypes.addressof(memory)}
os.write(1, json.dumps(facts).encode())
time.sleep(300)
