"""BZSL as a model that obeys Trainer options."""

from collections.abc import Sequence
from dataclasses import replace

from zslab.models.bayesian.model import Bayesian, BayesianSettings
from zslab.models.bayesian.statistics import Statistics
from zslab.runtime.arrays import Floats, Indices
from zslab.runtime.context import Context

# These options are about gradients, batches or the length of training. They are for the job's
# CNN, since BZSL takes all its rows in one step, in their own precision.
_NOT_FOR_BZSL = (
    *("gradient_clip_val", "gradient_clip_algorithm", "accumulate_grad_batches", "precision"),
    *("limit_train_batches", "overfit_batches", "val_check_interval", "limit_val_batches"),
    *("max_epochs", "min_epochs", "max_steps", "min_steps", "max_time"),
)


class LightningBayesian(Bayesian):
    """`Bayesian`, fitted as a `BZSLModule` whenever the job has Trainer options or callbacks.

    Without any, a Trainer would only hand the rows over, and Lightning takes longer to import than
    BZSL takes to fit. The statistics are the same either way, and so are the settings.
    """

    def statistics(
        self, rows: Floats, labels: Indices, members: Sequence[Indices], context: Context
    ) -> Statistics:
        if not context.trainer:
            return super().statistics(rows, labels, members, context)
        import torch

        from zslab.training.bzsl_module import BZSLModule
        from zslab.training.data import Batches
        from zslab.training.trainer import trainer_for

        settings = {name: getattr(self, name) for name in BayesianSettings.model_fields}
        module = BZSLModule(surrogates=[group.tolist() for group in members], **settings)
        batch = torch.tensor(rows), torch.tensor(labels)
        options = {k: value for k, value in context.trainer.items() if k not in _NOT_FOR_BZSL}
        context = replace(context, trainer=options)
        with trainer_for(context, "bzsl", validates=False, max_epochs=1) as trainer:
            trainer.fit(module, Batches(lambda: iter([batch]), 1))
        assert module.statistics
        return module.statistics
