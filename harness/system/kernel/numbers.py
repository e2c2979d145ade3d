"""The numbers of the system calls that the guard hears, on the processors that it knows."""

import platform

# On x86-64, and on 64-bit Arm, which lacks the old forms.
_CALLS: dict[str, tuple[int, int | None]] = {
    "open": (2, None), "creat": (85, None), "openat": (257, 56), "openat2": (437, 437), "truncate": (76, 45),
    "mkdir": (83, None), "mkdirat": (258, 34), "mknod": (133, None), "mknodat": (259, 33),
    "rmdir": (84, None), "unlink": (87, None), "unlinkat": (263, 35),
    "rename": (82, None), "renameat": (264, 38), "renameat2": (316, 276),
    "link": (86, None), "linkat": (265, 37), "symlink": (88, None), "symlinkat": (266, 36),
    "chmod": (90, None), "fchmodat": (268, 53), "fchmodat2": (452, 452),
    "chown": (92, None), "lchown": (94, None), "fchownat": (260, 54),
    "utime": (132, None), "utimes": (235, None), "futimesat": (261, None), "utimensat": (280, 88),
    "setxattr": (188, 5), "lsetxattr": (189, 6), "removexattr": (197, 14), "lremovexattr": (198, 15),
    "connect": (42, 203), "sendto": (44, 206), "bind": (49, 200),
    "io_uring_setup": (425, 425), "seccomp": (317, 277),
}  # fmt: skip
_PROCESSORS = {"x86_64": (0, 0xC000003E), "aarch64": (1, 0xC00000B7)}  # the column above, and AUDIT_ARCH

_column, ARCHITECTURE = _PROCESSORS.get(platform.machine(), (0, 0))
NUMBERS = {name: number for name, row in _CALLS.items() if (number := row[_column]) is not None}
NAMES = {number: name for name, number in NUMBERS.items()}
