"""The pressure paper's ways to bring a trained estimator to a mat that it has never seen."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import replace

from smartbed_training.ablations.study import HeatmapTask, Row, Study, mpjpe_cell
from smartbed_training.losses import LAST_PIXEL_WEIGHT
from smartbed_training.networks.pose_network import PoseNetwork
from smartbed_training.networks.presets import SMALL_OPENPOSE, SMALL_POLISH, EstimatorSize, Preset

# The four that the paper shows, and none at all.
COLOUR_MAPS = ("viridis", "jet", "hsv", "matlab:copper", "gray")
_LABELLED_ON_NEW_MAT = 0.25


def regimes(study: Study, estimator: EstimatorSize) -> Iterator[Row]:
    """Train an estimator on sound mats, then meet the new mat in each regime."""
    labelled = slice(max(1, int(len(study.training.joints) * _LABELLED_ON_NEW_MAT)))
    on_new_mat = replace(study, training=study.training.rows(labelled), paper_schedule=True)

    def tuned(
        title: str, start: PoseNetwork, *frozen: str, pixel_weight: float = 1.0
    ) -> tuple[PoseNetwork, Row]:
        network = deepcopy(start)
        task = HeatmapTask(on_new_mat, network, "new mat", pixel_weight=pixel_weight)
        on_new_mat.fit(task, title, frozen)
        return network, _row(study, title, network)

    trained = study.new_network(Preset(None, estimator))
    longer = replace(study, steps=2 * study.steps)
    longer.fit(HeatmapTask(longer, trained, "mat"), "Sound mats")
    yield _row(study, "Frozen", trained)
    yield tuned("Retrained", trained)[1]

    with_polish = study.new_network(Preset(SMALL_POLISH, estimator))
    with_polish.estimator = trained.estimator
    polished, row = tuned("PolishNetU, frozen estimator", with_polish, "estimator")
    yield row
    # The pixel weight goes on from where PolishNetU's own training left it.
    yield tuned("Both fine-tuned", polished, pixel_weight=LAST_PIXEL_WEIGHT)[1]
    yield tuned("PolishNetU fixed, estimator retrained", polished, "polish")[1]
    title = "PolishNetU, frozen estimator, no pixel loss"
    yield tuned(title, with_polish, "estimator", pixel_weight=0)[1]


def _row(study: Study, regime: str, network: PoseNetwork) -> Row:
    errors = study.errors(network, "new mat")
    return {
        "Regime": regime,
        "AP5, %": f"{100 * errors.average_precision():.1f}",
        "PCK20, %": f"{100 * errors.pck():.1f}",
        "MPJPE, mm": mpjpe_cell(errors),
        "MPJPE back on sound mats": mpjpe_cell(study.errors(network, "mat")),
    }


def colour_maps(study: Study) -> Iterator[Row]:
    """An OpenPose for each colour map; and, as in the paper, one frozen OpenPose shown them all."""
    networks: dict[str, PoseNetwork] = {}
    for name in COLOUR_MAPS:
        network = networks[name] = study.new_network(Preset(None, SMALL_OPENPOSE))
        study.fit(HeatmapTask(study, network, "mat", name), name)
        yield {
            "Colour map": name,
            "Trained on it: sound mats": mpjpe_cell(study.errors(network, "mat", name)),
            "Trained on it: new mat": mpjpe_cell(study.errors(network, "new mat", name)),
            "Trained on viridis: sound mats": mpjpe_cell(
                study.errors(networks["viridis"], "mat", name)
            ),
        }
