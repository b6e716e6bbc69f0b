"""An emulated machine. Its one network card leads to the tests' own network, and no further."""

import shutil
import socket
import subprocess
from contextlib import suppress
from pathlib import Path

from deploy.hosts import run
from support.common import ROOT, until

HOST = "10.88.0.254"
NODE = "10.88.0.1"
BUILT = ROOT / "build-guest"


def add_network() -> None:
    run("ip", "tuntap", "add", "guest", "mode", "tap")
    run("ip", "address", "add", f"{HOST}/24", "dev", "guest")
    run("ip", "link", "set", "guest", "up")


class Guest:
    """Its /data begins with the files of `folder`, and outlasts a power cut. One runs at a time."""

    def __init__(self, folder: Path) -> None:
        shutil.copytree(Path(__file__).with_name("guest"), folder, dirs_exist_ok=True)
        self._disk, self._console = folder.with_suffix(".img"), folder.with_suffix(".log")
        run("mkfs.ext4", "-q", "-E", "assume_storage_prezeroed=1", "-d", folder, self._disk, "4G")
        self._qemu: subprocess.Popen[bytes] | None = None

    def boot(self) -> None:
        # Now and then the kernel panics under qemu as it starts, before any of our programs has run.
        assert any(self._try_to_boot() for _ in range(3)), f"the guest ended; its console is {self._console}"

    def _try_to_boot(self) -> bool:
        # The kernel has NVMe built in, so it needs no initrd. Two such disks would race for their names.
        start = "mount -t devtmpfs dev /dev; modprobe virtio_blk; mount /dev/vda /data; exec /data/init.sh"
        kernel = "root=/dev/nvme0n1 rootwait rw console=ttyS0 quiet panic=-1 mitigations=off"
        machine = f"""qemu-system-x86_64 -accel tcg -cpu Westmere -smp 2 -m 2G -nodefaults -display none -no-reboot
            -kernel {BUILT}/kernel -serial file:{self._console}
            -drive if=none,id=root,format=raw,snapshot=on,file={BUILT}/root.img -device nvme,serial=1,drive=root
            -drive if=virtio,format=raw,cache=unsafe,file={self._disk}
            -netdev tap,id=net,ifname=guest,script=no,downscript=no -device virtio-net-pci,netdev=net,romfile="""
        argv = [*machine.split(), "-append", f'{kernel} init=/bin/sh -- -c "{start}"']
        self._qemu = qemu = subprocess.Popen(argv, stdin=subprocess.DEVNULL)

        def answers() -> bool:
            with suppress(OSError), socket.create_connection((NODE, 22), timeout=1):
                return True
            return False

        until(lambda: qemu.poll() is not None or answers(), f"the guest, whose console is {self._console}")
        return qemu.poll() is None

    def cut_power(self) -> None:
        """All that its kernel has not written to the disk is lost."""
        if self._qemu:
            self._qemu.kill()
            self._qemu.wait()

    def start(self, script: str) -> socket.socket:
        """Gives the script's output, as it comes."""
        shell = socket.create_connection((NODE, 22), timeout=200)
        shell.sendall(f"exec 2>&1; ({script}) </dev/null; exit\n".encode())
        return shell

    def sh(self, script: str) -> str:
        with self.start(f"(set -e; {script}); echo $?") as shell, shell.makefile() as output:
            text, _, status = output.read().rstrip().rpartition("\n")
        assert status == "0", f"{script} exited {status}\n{text}"
        return text
