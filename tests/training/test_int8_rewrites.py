import numpy as np
import onnx_ir

from smartbed_core.mat import GRID_32X64
from smartbed_ingest.preparing import prepare_stills
from smartbed_models.contract import SHIPPED_FLOAT, SHIPPED_INT8
from smartbed_models.runners import CPU, CpuRunner, open_session
from smartbed_simulator.sampling import sample
from smartbed_training import int8_rewrites
from smartbed_training.export import export_int8


def kinds_of_nodes(path):
    return sorted(node.op_type for node in onnx_ir.load(path).graph)


def test_the_rewritten_graph_gives_the_very_same_outputs(tmp_path, monkeypatch):
    images = prepare_stills(sample(5, 0).frames, GRID_32X64).images
    plain, quick = tmp_path / "plain.onnx", tmp_path / "quick.onnx"
    with monkeypatch.context() as patch:
        patch.setattr(int8_rewrites, "rewrite", lambda _: None)
        export_int8(SHIPPED_FLOAT, plain, images)
    model = onnx_ir.load(plain)
    int8_rewrites.rewrite(model)
    onnx_ir.save(model, quick)

    assert kinds_of_nodes(plain) != kinds_of_nodes(quick) == kinds_of_nodes(SHIPPED_INT8)
    runners = [CpuRunner(open_session(path, CPU, 1)) for path in (plain, quick)]
    for batch in images[:1], images:
        np.testing.assert_equal(*(runner.run(batch) for runner in runners))
