"""The ingest stage with its probes, which need the model to see how a patient lies."""

from contextlib import closing

from smartbed_core.stage import Stage
from smartbed_ingest import worker
from smartbed_ingest.probing.answering import Prober
from smartbed_ingest.probing.lying import Estimate


def run(stage: Stage, simulated: worker.SimulatedMats | None = None) -> None:
    """Run until the stage stops."""

    def load_model() -> Estimate:
        from smartbed_models.estimator import Estimator  # Most ingest processes never need it.

        on_one_core = {"provider": "cpu", "threads": 1}
        return Estimator(stage.settings.model.model_copy(update=on_one_core)).estimate

    with closing(Prober(stage, load_model)) as prober:
        worker.run(stage, simulated, prober.overhear)
