"""Trains a tiny model with one library's stock logging: `python record.py LIBRARY`.

The samples beside it are the files that this wrote.
"""

import sys


def lightning():
    import lightning as pl
    import torch
    from lightning.pytorch.loggers import CSVLogger, TensorBoardLogger

    class Model(pl.LightningModule):
        def __init__(self):
            super().__init__()
            self.layer = torch.nn.Linear(2, 1)

        def loss(self, name, batch):
            self.log(name, loss := (self.layer(batch) - 1).square().mean())
            return loss

        def training_step(self, batch):
            return self.loss("train_loss", batch)

        def validation_step(self, batch):
            return self.loss("val_loss", batch)

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), 0.1)

    data = torch.utils.data.DataLoader(torch.rand(16, 2), 4)
    loggers = [CSVLogger("."), TensorBoardLogger("tb")] if "both" in sys.argv else None
    pl.Trainer(max_epochs=3, log_every_n_steps=1, logger=loggers).fit(Model(), data, data)


def keras():
    import keras
    import numpy

    model = keras.Sequential([keras.layers.Dense(1)])
    model.compile("sgd", "mse")
    logs = [keras.callbacks.TensorBoard(write_graph=False), keras.callbacks.CSVLogger("log.csv")]
    x = numpy.random.rand(32, 2)
    model.fit(x, x.sum(1), epochs=3, validation_split=0.25, callbacks=logs)


def transformers():
    import transformers as hf

    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    model = hf.BertForSequenceClassification(hf.BertConfig(vocab_size=9, **sizes))
    data = [{"input_ids": [n % 9, 1], "labels": n % 2} for n in range(32)]
    how = {"logging_steps": 2, "eval_strategy": "epoch", "report_to": "tensorboard"}
    args = hf.TrainingArguments("out", num_train_epochs=2, save_strategy="no", **how)
    hf.Trainer(model, args, train_dataset=data, eval_dataset=data).train()


globals()[sys.argv[1]]()
