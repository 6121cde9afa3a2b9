"""Hydra with Lightning. Nothing here knows of jobterm: the launcher is chosen by an override.

python hydra_lightning.py -m lr=0.1,0.001 hydra/launcher=jobterm hydra.launcher.cpus=1
"""

import hydra
import lightning
import torch
from hydra.core.config_store import ConfigStore
from hydra.core.hydra_config import HydraConfig

ConfigStore.instance().store("config", {"lr": 0.1, "epochs": 3})


class Line(lightning.LightningModule):
    def __init__(self, lr):
        super().__init__()
        self.lr, self.line = lr, torch.nn.Linear(1, 1)

    def training_step(self, x):
        loss = torch.nn.functional.mse_loss(self.line(x), 3 * x - 1)
        self.log("loss", loss, prog_bar=True)
        return loss

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), self.lr)


@hydra.main(config_name="config", version_base=None)
def main(config):
    lightning.seed_everything(0)
    trainer = lightning.Trainer(
        max_epochs=config.epochs,
        default_root_dir=HydraConfig.get().runtime.output_dir,
        log_every_n_steps=1,
    )
    trainer.fit(Line(config.lr), torch.utils.data.DataLoader(torch.randn(256, 1), batch_size=32))
    return trainer.callback_metrics["loss"].item()  # for a sweeper


if __name__ == "__main__":
    main()
