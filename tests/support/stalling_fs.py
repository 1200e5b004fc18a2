"""A FUSE file system of a few programs that stops answering dwell at dwell's first read."""
import errno
import os
import stat
import struct
from threading import Lock, Thread

from support.common import DWELL, run

LOOKUP, FORGET, GETATTR, OPEN, READ, RELEASE, FLUSH, INIT = 1, 2, 3, 14, 15, 18, 25, 26
INTERRUPT, BATCH_FORGET = 36, 42
REQUEST = struct.Struct("IIQQ8xI4x")
ROOT, KEEP_CACHE, VALID_SECONDS = 1, 2, 3600


def is_dwell(tid):
    try:
        return os.readlink(f"/proc/{tid}/exe") == str(DWELL)
    except OSError:
        return False


class StallingFs:
    def __init__(self, folder, *programs):
        self.folder = folder
        self.nodes = {program.name.encode(): node for node, program in enumerate(programs, 2)}
        self.contents = [b"", b"", *(program.read_bytes() for program in programs)]
        self.held, self.is_well, self.lock = [], False, Lock()
        self.device = os.open("/dev/fuse", os.O_RDWR)
        run("mount", "-i", "-t", "fuse", "-o",
            f"fd={self.device},rootmode=40000,user_id=0,group_id=0,allow_other", "stalling", folder,
            pass_fds=[self.device])
        self.thread = Thread(target=self.serve)
        self.thread.start()

    def attributes(self, node):
        mode = 0o755 | (stat.S_IFDIR if node == ROOT else stat.S_IFREG)
        return struct.pack("QQ44xII20x", node, len(self.contents[node]), mode, 1)

    def reply_to(self, operation, node, body):
        """Bytes, or an error number."""
        if operation == INIT:  # Without read-ahead, so a program's own reads do not serve dwell.
            return struct.pack("II12xI40x", 7, 31, 4096)
        if operation == LOOKUP:
            node = self.nodes.get(body.rstrip(b"\0"))
            return (struct.pack("Q8xQQ8x", node, VALID_SECONDS, VALID_SECONDS) +
                    self.attributes(node) if node else errno.ENOENT)
        if operation == GETATTR:
            return struct.pack("Q8x", VALID_SECONDS) + self.attributes(node)
        if operation == OPEN:
            return struct.pack("8xI4x", KEEP_CACHE)
        if operation == READ:
            offset, size = struct.unpack_from("8xQI", body)
            return self.contents[node][offset:offset + size]
        return b"" if operation in (FLUSH, RELEASE) else errno.ENOSYS

    def answer(self, request):
        _, operation, unique, node, _ = REQUEST.unpack_from(request)
        reply = self.reply_to(operation, node, request[REQUEST.size:])
        error, body = (reply, b"") if isinstance(reply, int) else (0, reply)
        os.write(self.device, struct.pack("IiQ", 16 + len(body), -error, unique) + body)

    def take(self, request):
        _, operation, _, _, tid = REQUEST.unpack_from(request)
        if operation in (FORGET, BATCH_FORGET, INTERRUPT):
            return
        with self.lock:
            if not self.is_well and (self.held or operation == READ) and is_dwell(tid):
                self.held.append(request)
            else:
                self.answer(request)

    def serve(self):
        try:
            while True:
                self.take(os.read(self.device, 65536))
        except OSError as error:
            if error.errno != errno.ENODEV:  # It has been unmounted.
                raise

    def held_operations(self):
        return {REQUEST.unpack_from(request)[1] for request in list(self.held)}

    def recover(self):
        with self.lock:
            self.is_well = True
            while self.held:
                self.answer(self.held.pop(0))

    def unmount(self):
        self.recover()
        run("umount", "-i", "--force", "--lazy", self.folder)
        self.thread.join()
        os.close(self.device)
