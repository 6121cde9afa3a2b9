"""Record the `*.log` files here by running each library on the CPU.

Needs torch, tqdm, lightning, keras, transformers, accelerate and rich. Downloads nothing.
Usage: python record.py [NAME...]
"""

import os
import re
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

TORCH = """
import time, torch
torch.manual_seed(0)
x, y = torch.randn(48, 4), torch.randint(0, 2, (48,))
"""
LIGHTNING = (
    TORCH
    + """
import lightning
from lightning.pytorch.callbacks import RichProgressBar, TQDMProgressBar

class Model(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(4, 2)
    def step(self, name, batch):
        time.sleep(0.05)
        loss = torch.nn.functional.cross_entropy(self.layer(batch[0]), batch[1])
        self.log(name, loss, prog_bar=True)
        return loss
    def training_step(self, batch):
        return self.step("train_loss", batch)
    def validation_step(self, batch):
        return self.step("val_loss", batch)
    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.1)

data = torch.utils.data.DataLoader(torch.utils.data.TensorDataset(x, y), batch_size=12)
lightning.Trainer(max_epochs=3, callbacks=[BAR()], logger=False).fit(Model(), data, data)
"""
)
KERAS = (
    TORCH
    + """
import keras
keras.utils.set_random_seed(0)
model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(2, activation="softmax")])
model.compile("sgd", "sparse_categorical_crossentropy", metrics=["accuracy"])
slow = keras.callbacks.LambdaCallback(on_train_batch_end=lambda *_, **__: time.sleep(0.06))
x, y = x.numpy(), y.numpy()
model.fit(x, y, 12, 3, VERBOSE, [slow], validation_data=(x, y))
model.predict(x)
"""
)
TRANSFORMERS = (
    TORCH
    + """
from transformers import GPT2Config, GPT2LMHeadModel, Trainer, TrainingArguments
config = GPT2Config(vocab_size=20, n_embd=8, n_layer=1, n_head=1, bos_token_id=0, eos_token_id=0)
model = GPT2LMHeadModel(config)
model.register_forward_hook(lambda *_: time.sleep(0.11))
data = [{"input_ids": row, "labels": row} for row in torch.randint(0, 20, (32, 6))]
arguments = TrainingArguments(
    "out", num_train_epochs=3, logging_steps=2, eval_strategy="epoch", use_cpu=True, report_to=[]
)
trainer = Trainer(model, arguments, train_dataset=data, eval_dataset=data)
trainer.train()
trainer.evaluate()
"""
)
TQDM = "import time\nfrom tqdm import tqdm, trange\n"
NESTED = (
    TQDM
    + """
for epoch in trange(3):
    for batch in trange(SIZE, leave=LEAVE):
        time.sleep(0.11)
"""
)
PROGRAMS = {
    "tqdm": TQDM
    + """
for _ in trange(3, desc="Loading checkpoint shards"):
    time.sleep(0.11)
for step in (bar := trange(20)):
    time.sleep(0.11)
    bar.set_postfix(loss=1 / (step + 1))
""",
    "tqdm-nested": NESTED.replace("SIZE", "5").replace("LEAVE", "False"),
    "tqdm-nested-kept": NESTED.replace("SIZE", "5").replace("LEAVE", "True"),
    "tqdm-nested-same-size": NESTED.replace("SIZE", "3").replace("LEAVE", "True"),
    "tqdm-each-epoch": TQDM
    + """
for epoch in range(1, 4):
    for batch in trange(5, desc=f"Epoch {epoch}/3", ascii=True):
        time.sleep(0.11)
    for batch in trange(2, desc="Validating"):
        time.sleep(0.11)
    print(f"val loss {1 / epoch:.3f} acc {30 * epoch:.1f}%")
""",
    "lightning": LIGHTNING.replace("BAR", "TQDMProgressBar"),
    "lightning-rich": LIGHTNING.replace("BAR", "RichProgressBar"),
    "keras": KERAS.replace("VERBOSE", "1"),
    "keras-quiet": KERAS.replace("VERBOSE", "2"),
    "transformers": TRANSFORMERS,
    "crash": TORCH
    + """
def train(model):
    return model(x)

try:
    train(torch.nn.Sequential(torch.nn.Linear(5, 2)))
except RuntimeError as error:
    raise ValueError("the model does not fit the data") from error
""",
    "host-memory": TORCH + "torch.empty(2**55)",
}


def record(name):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "train.py").write_text(PROGRAMS[name])
        output = subprocess.run(
            [sys.executable, "-u", "train.py"],
            cwd=folder,
            env={**os.environ, "KERAS_BACKEND": "torch", "HF_HUB_OFFLINE": "1"},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        ).stdout
    output = output.replace(sysconfig.get_path("purelib").encode(), b"/venv/site-packages")
    output = output.replace(folder.encode(), b"/project")
    output = re.sub(rb".* Tip: .*\n", b"", output)  # advertisements
    Path(__file__).with_name(f"{name}.log").write_bytes(output)


if __name__ == "__main__":
    for name in sys.argv[1:] or PROGRAMS:
        record(name)
