"""A learner whose checkpoint is written by h5py, by another program or by native code. The argument says how."""

import ctypes
import io
import os
import subprocess
import sys
import time

import numpy as np
import torch

how = sys.argv[1]
net = torch.nn.Linear(8, 8)
optimizer = torch.optim.Adam(net.parameters(), 1e-2)


def write(state, path):
    torch.save(state, raw := io.BytesIO())
    if how.startswith("h5py"):
        import h5py

        with h5py.File(path, "w") as file:
            file["state"] = np.frombuffer(raw.getvalue(), np.uint8)
    elif how.startswith("native"):
        libc = ctypes.CDLL(None)
        descriptor = libc.creat(path.encode(), 0o644)
        libc.write(descriptor, raw.getvalue(), len(raw.getvalue()))
        libc.close(descriptor)
    else:
        torch.save(state, path)


def read(path):
    if not how.startswith("h5py"):
        return torch.load(path)
    import h5py

    with h5py.File(path) as file:
        return torch.load(io.BytesIO(file["state"][:].tobytes()))


def save(state):
    if how.endswith("in-place"):
        return write(state, "last.ckpt")
    write(state, "next.ckpt")
    if how == "cp":
        return subprocess.run(["cp", "next.ckpt", "last.ckpt"], check=True)
    if how == "mv":
        return os.system("mv next.ckpt last.ckpt")
    os.replace("next.ckpt", "last.ckpt")
    return how == "backup" and subprocess.check_call("cp last.ckpt backup.ckpt", shell=True)


done = 0
if os.path.exists("last.ckpt"):
    saved = read("last.ckpt")
    net.load_state_dict(saved["net"])
    optimizer.load_state_dict(saved["optimizer"])
    done = saved["step"]
for step in range(done + 1, 400):
    optimizer.zero_grad()
    (net(torch.randn(4, 8)) - 1).square().mean().backward()
    optimizer.step()
    time.sleep(0.005)
    if step % 20 == 0:
        save({"net": net.state_dict(), "optimizer": optimizer.state_dict(), "step": step})
