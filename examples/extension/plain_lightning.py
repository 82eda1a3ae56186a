from lightning import Trainer, seed_everything
from lightning.pytorch.callbacks import EarlyStopping, ModelCheckpoint

from stepfinder.training import StepFinderDataModule, StepFinderModule

seed_everything(0)
data = StepFinderDataModule("corpus:demo", encoder={"kind": "bag_of_words"})
best = ModelCheckpoint(monitor="validation/step_accuracy", mode="max")
trainer = Trainer(max_epochs=3, callbacks=[best, EarlyStopping("validation/loss")])
trainer.fit(StepFinderModule({"lambda_temporal": 0.02}), data)

module = StepFinderModule.load_from_checkpoint(best.best_model_path)
trainer.test(module, data)
probabilities = [one for batch in trainer.predict(module, data) for one in batch]
print(data.predict_logs[0].id, "went wrong at step", int(probabilities[0].argmax()))
