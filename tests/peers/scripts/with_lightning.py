"""Lightning's `Trainer` with `ModelCheckpoint` at each epoch's end, resumed by `ckpt_path`.

Options: `forgets-noise` leaves an attribute out of the checkpoint, and `mid-epoch` saves within an epoch.
"""

import sys
from pathlib import Path

import lightning
import torch
from lightning.pytorch.callbacks import ModelCheckpoint


class Regression(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.layers = torch.nn.Sequential(torch.nn.Linear(8, 32), torch.nn.Tanh(), torch.nn.Linear(32, 1))
        self.noise = 1.0

    def training_step(self, batch, index):
        inputs, goals = batch
        self.noise *= 0.99
        return (self.layers(inputs + self.noise * torch.randn_like(inputs)) - goals).square().mean()

    def configure_optimizers(self):
        optimizer = torch.optim.Adam(self.parameters(), 1e-2)
        return [optimizer], [torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, 200)]

    def on_save_checkpoint(self, checkpoint):
        checkpoint["noise"] = self.noise

    def on_load_checkpoint(self, checkpoint):
        if "forgets-noise" not in sys.argv:
            self.noise = checkpoint["noise"]


lightning.seed_everything(0)
within_an_epoch = "mid-epoch" in sys.argv
inputs = torch.randn(8000 if within_an_epoch else 160, 8)
loader = torch.utils.data.DataLoader(torch.utils.data.TensorDataset(inputs, inputs.sum(1, keepdim=True)), 8)
saver = ModelCheckpoint("out", every_n_train_steps=20 if within_an_epoch else None)
trainer = lightning.Trainer(max_epochs=200, callbacks=[saver], logger=False, enable_progress_bar=False)
newest = max(Path("out").glob("*.ckpt"), key=lambda path: int(path.stem.rpartition("=")[2].split("-")[0]), default=None)
trainer.fit(Regression(), loader, ckpt_path=newest)
